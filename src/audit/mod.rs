//! What past transcripts show to have reached a model.
