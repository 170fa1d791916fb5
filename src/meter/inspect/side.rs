//! The body of a request that goes to a measured host and calls no model. It is scanned for values.

use jiff::Timestamp;

use super::paths::PathCounter;
use super::requests::{Worker, parse};
use crate::catalog::Wanted;
use crate::catalog::splitter::Content;
use crate::dialect::SideEndpoint;
use crate::json::Document;
use crate::record::{Entry, Gap, SideRequest};

pub(super) struct SideBody {
    pub endpoint: SideEndpoint,
    pub at: Timestamp,
    /// The host and the path, as the wire gave them.
    pub place: String,
    pub counter: PathCounter,
    pub saved_by_inner_run: bool,
}

impl SideBody {
    pub fn inspect(&self, body: &[u8], worker: &mut Worker) -> Result<(), Gap> {
        if let SideEndpoint::TokenCount(dialect) = self.endpoint {
            let document = parse(body)?;
            let mut prompt = dialect.prompt(document.root(), None).ok_or(Gap::UnknownShape)?;
            prompt.aside.append(&mut prompt.items);
            let blocks = worker.with_values(&prompt.aside);
            if !blocks.is_empty() {
                worker.catalog.record(Entry::Counted(blocks));
            }
            return Ok(());
        }
        let catalog = &worker.catalog;
        // What is not JSON, such as an uploaded file, is scanned as the text that it holds.
        let document = Document::parse(body);
        let root = document.as_ref().map(Document::root).ok();
        let content = root.map_or_else(|| Content::Text(String::from_utf8_lossy(body)), Content::Fields);
        let wanted =
            if self.endpoint == SideEndpoint::Other { Wanted::Credentials } else { Wanted::AllValues };
        let block = catalog.list_if_sensitive(&content, wanted);
        let root = root.unwrap_or_default();
        let web_searches = self.endpoint.web_searches(root);
        if block.is_some() || web_searches > 0 {
            catalog.record(Entry::Side(SideRequest {
                at: self.at,
                place: catalog.label(&self.place),
                model: root.get("model").text().map(|model| catalog.label(&model)),
                blocks: block.iter().map(|block| block.id).collect(),
                web_searches,
                saved_by_inner_run: self.saved_by_inner_run,
            }));
        }
        if block.is_some_and(|block| block.overflowed) { Err(Gap::TooManyValues) } else { Ok(()) }
    }
}
