//! Everything that reads records: sizes, cache misses, prices, reports, advice and the audit of transcripts.

pub mod advice;
pub mod audit;
pub mod coverage;
pub mod export;
pub mod gates;
pub mod glance;
pub mod measure;
pub mod pricing;
pub mod report;
