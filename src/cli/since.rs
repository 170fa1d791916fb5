//! The value of `--since` or `--before`.

use jiff::civil::Date;
use jiff::{Span, Timestamp, ZonedDateTime};

use crate::failure::{Code, Failure, Result};

pub fn from_now(text: Option<&str>) -> Result<Option<Timestamp>> {
    text.map(|text| parse(text, &ZonedDateTime::now())).transpose()
}

/// A date means its local start. A number of days or weeks means whole local days, today among
/// them, so that the first row of a table by day is not a part of one.
fn parse(text: &str, now: &ZonedDateTime) -> Result<Timestamp> {
    let text = text.trim();
    let start_of =
        |date: Date| date.to_zoned_datetime(now.time_zone().clone()).map(|start| start.timestamp());
    let moment = match text.to_ascii_lowercase().as_str() {
        "today" => start_of(now.date()),
        "yesterday" => now.date().yesterday().and_then(start_of),
        words => text.parse().or_else(|_| text.parse().and_then(start_of)).or_else(|_| {
            let span = words.parse::<Span>()?.abs();
            let earlier = now.checked_sub(span)?;
            let is_whole_days = earlier.time() == now.time() && span.get_hours() == 0 && !span.is_zero();
            if is_whole_days { earlier.date().tomorrow().and_then(start_of) } else { Ok(earlier.timestamp()) }
        }),
    };
    moment.map_err(|_| {
        Failure::new(
            Code::InvalidDate,
            format!("{text:?} is not a date or a time ago."),
            "Write a date such as 2026-12-31, today, or a time ago such as 12h, 7d or 2w.",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_are_local_and_whole() {
        let now = "2026-12-31T01:30+03:00[+03:00]".parse().unwrap();
        let since = |text| parse(text, &now).map(|moment| moment.to_string()).ok();
        assert_eq!(since("Today").as_deref(), Some("2026-12-30T21:00:00Z"));
        assert_eq!(since("7d").as_deref(), Some("2026-12-24T21:00:00Z"));
        assert_eq!(since("1 week"), since("2026-12-25"));
        assert_eq!(since("24h").as_deref(), Some("2026-12-29T22:30:00Z"));
        assert_eq!(since("31/12/2026"), None);
    }
}
