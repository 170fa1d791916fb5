//! The user's settings file and a project's policy.
