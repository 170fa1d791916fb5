use hyper::{Request, Response};
use parking_lot::Mutex;
use serde_json::json;

use super::*;
use crate::catalog::{Allows, Setup};
use crate::meter::tap::Ending;
use crate::record::{Entry, PartKind, Run};

struct Bench {
    inspector: Inspector,
    tap: Arc<dyn Tap>,
    entries: Arc<Mutex<Vec<Entry>>>,
}

impl Bench {
    fn new(allows: Box<Allows>) -> Self {
        let entries = Arc::new(Mutex::new(Vec::new()));
        let kept = entries.clone();
        let project = crate::project::Project::bare(Default::default(), "/p".as_ref(), "/h".as_ref());
        let setup = Setup { allows, ..Setup::new(project, None) };
        let (inspector, tap) = Inspector::start(
            Catalog::new(setup, Box::new(move |entry| kept.lock().push(entry.clone()))),
            Arc::default(),
        )
        .unwrap();
        Self { inspector, tap, entries }
    }

    fn call(&self, messages: &serde_json::Value) {
        let head = Request::post("/v1/messages").body(()).unwrap().into_parts().0;
        let mut exchange = self.tap.request("api.anthropic.com", &head);
        exchange.body.data(json!({"model": "m", "messages": messages}).to_string().as_bytes());
        exchange.body.end(Ending::Complete);
        let mut reply = exchange.answer.reply(&Response::new(()).into_parts().0);
        reply.data(br#"{"type":"message","usage":{"input_tokens":5}}"#);
        reply.end(Ending::Complete);
    }

    fn run(self) -> Run {
        drop(self.tap);
        assert!(self.inspector.drained(Duration::from_mins(5)));
        Run::new(String::new(), self.entries.lock().clone(), 0)
    }
}

fn said(text: &str) -> serde_json::Value {
    json!([{"role": "user", "content": text}])
}

const ADDRESS: &str = "write to ada.kaya@acme-corp.com";

#[test]
fn a_panic_costs_one_request_and_none_of_its_usage() {
    let bench = Bench::new(Box::new(|_, _, _, _| panic!("planted")));
    bench.call(&said(ADDRESS));
    bench.call(&said("nothing to find"));
    let run = bench.run();
    assert_eq!(
        run.exchanges.iter().map(|exchange| exchange.gaps()).collect::<Vec<_>>(),
        [vec![Gap::Panic], vec![]]
    );
    assert!(run.exchanges.iter().all(|exchange| exchange.usage().unwrap().total().fresh == 5));
}

#[test]
fn a_stalled_inspector_skips_requests_counts_them_and_keeps_their_usage() {
    let gate = Arc::new(Mutex::new(()));
    let (closed, waited_on) = (gate.lock(), gate.clone());
    let bench = Bench::new(Box::new(move |_, _, _, _| {
        drop(waited_on.lock());
        false
    }));
    bench.call(&said(ADDRESS));
    // A signature is the cheapest way to fill a slot: it is kept, yet neither scanned nor tokenized.
    let thinking = json!({"type": "thinking", "thinking": "", "signature": "A".repeat(7 << 20)});
    let large = json!([{"role": "assistant", "content": [thinking]}]);
    (0..11).for_each(|_| bench.call(&large));
    drop(closed);
    let run = bench.run();
    assert_eq!(run.exchanges.iter().filter(|exchange| exchange.gaps() == [Gap::Busy]).count(), 2);
    assert_eq!(run.exchanges.iter().filter_map(|exchange| exchange.usage()).count(), 12);
}

#[test]
fn a_block_is_scanned_once_however_it_is_wrapped() {
    let scans = Arc::new(Mutex::new(0));
    let counted = scans.clone();
    let bench = Bench::new(Box::new(move |_, _, _, _| {
        *counted.lock() += 1;
        false
    }));
    bench.call(&said(ADDRESS));
    bench.call(&json!([{"role": "user", "content": [{"type": "text", "text": ADDRESS, "cache_control": {"type": "ephemeral"}}]}]));
    let run = bench.run();
    assert_eq!(run.exchanges[0].blocks, run.exchanges[1].blocks);
    assert_eq!((*scans.lock(), run.values.len()), (1, 1));
}

#[test]
fn a_path_is_scrubbed_and_made_relative() {
    let bench = Bench::new(Box::new(|_, _, _, _| false));
    let call = json!({"type": "tool_use", "id": "t", "name": "Read", "input": {"file_path": "/p/mail/ada.kaya@acme-corp.com/inbox"}});
    bench.call(&json!([{"role": "assistant", "content": [call]}]));
    let run = bench.run();
    let block = run.block(run.exchanges[0].blocks[0]);
    assert_eq!((block.kind, block.file.as_deref()), (PartKind::ToolCall, Some("mail/<EMAIL>/inbox")));
}
