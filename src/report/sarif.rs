//! Faults as SARIF 2.1.0, for code scanning.
