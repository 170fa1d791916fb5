//! Edits to users' settings: inspect, plan, apply.
