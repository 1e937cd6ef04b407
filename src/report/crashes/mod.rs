//! Replays and groups a campaign's crashes.
