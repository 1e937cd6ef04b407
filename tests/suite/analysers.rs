//! analysers
