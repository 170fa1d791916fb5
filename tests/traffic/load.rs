//! Many agents at once.

use crate::support::fakes;
use crate::support::watch::assert_exact;
use crate::traffic::conversation::{Conversation, obedient_mock};
use crate::traffic::measured::measure;
use crate::traffic::samples::prose;

#[test]
fn sixteen_agents_with_500_kb_requests_are_all_inspected() {
    let mock = obedient_mock();
    let run = measure(&mock, |client| {
        std::thread::scope(|scope| {
            for seed in 0..16 {
                scope.spawn(move || {
                    let prompt = format!("{} {}", prose(100 + seed, 500_000), fakes::iban(seed));
                    Conversation::new(&prompt).work(client, 3);
                });
            }
        });
    });
    run.assert_counts(48, 0, 0);
    assert_exact(&run.report, mock.billed());
    assert_eq!(run.section("unmeasured"), 0);
    assert_eq!(run.values().iter().map(|value| &value["times_sent"]).collect::<Vec<_>>(), [3; 16]);
}
