//! Times, however an export spells them. One with no zone is in UTC.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};

/// Offsets in minutes. Postgres writes these, and they are not all unique: the commonest wins.
const ZONES: [(&str, i32); 16] = [
    ("Z UTC GMT UT WET", 0),
    ("BST CET WEST", 60),
    ("CEST EET SAST", 120),
    ("EEST MSK", 180),
    ("IST", 330),
    ("HKT SGT AWST", 480),
    ("JST KST", 540),
    ("AEST", 600),
    ("AEDT", 660),
    ("NZST", 720),
    ("NZDT", 780),
    ("EDT AST", -240),
    ("EST CDT", -300),
    ("CST MDT", -360),
    ("MST PDT", -420),
    ("PST", -480),
];
const DATES: [&str; 7] =
    ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y", "%a, %d %b %Y"];
const CLOCKS: [&str; 5] =
    [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S%.f %p", " %I:%M %p", ", %I:%M:%S %p"];

/// Microseconds since 1970.
pub(crate) fn parse(text: &str) -> Result<i64, &'static str> {
    let text = text.trim();
    if let Ok(time) = text.parse::<Timestamp>() {
        return Ok(time.as_microsecond());
    }
    if let Some(micros) = of_number(text) {
        return Ok(micros);
    }
    let (local, zone) = match text.rsplit_once(' ').and_then(|(it, last)| Some((it, zone(last)?))) {
        Some((local, zone)) => (local.trim_end(), zone),
        None => (text, TimeZone::UTC),
    };
    if let Ok(time) = local.parse::<Timestamp>() {
        return Ok(time.as_microsecond());
    }
    let in_format = |date: &str| {
        CLOCKS.iter().find_map(|clock| DateTime::strptime(format!("{date}{clock}"), local).ok())
    };
    let civil = match local.parse().ok().or_else(|| DATES.into_iter().find_map(in_format)) {
        Some(civil) => civil,
        None => match (in_format("%m/%d/%Y"), in_format("%d/%m/%Y")) {
            (Some(one), Some(other)) if one != other => {
                return Err(
                    "its date is ambiguous, as the day or the month could come first; use \
                     YYYY-MM-DD",
                );
            }
            (one, other) => one.or(other).ok_or(UNREADABLE)?,
        },
    };
    zone.to_timestamp(civil).map(Timestamp::as_microsecond).map_err(|_| UNREADABLE)
}

pub(crate) const UNREADABLE: &str =
    "its timestamp is not in a known format, such as 2026-03-01T09:30:00Z";

/// Seconds, or thousandths, millionths or billionths of one: only one of them gives our times.
fn of_number(text: &str) -> Option<i64> {
    if let Ok(whole) = text.parse::<i64>() {
        return match whole {
            ..100_000_000 => None,
            100_000_000..100_000_000_000 => Some(whole * 1_000_000),
            100_000_000_000..100_000_000_000_000 => Some(whole * 1_000),
            100_000_000_000_000..100_000_000_000_000_000 => Some(whole),
            _ => Some(whole / 1_000),
        };
    }
    let number: f64 = text.parse().ok()?;
    let micros = [1e6, 1e3, 1.0, 1e-3].into_iter().map(|unit| number * unit);
    micros.into_iter().find(|micros| (1e14..1e17).contains(micros)).map(|it| it.round() as i64)
}

fn zone(word: &str) -> Option<TimeZone> {
    if word.starts_with(['+', '-']) {
        let time: Timestamp = format!("1970-01-01T00:00{word}").parse().ok()?;
        return Some(
            Offset::from_seconds(i32::try_from(-time.as_second()).ok()?).ok()?.to_time_zone(),
        );
    }
    let is_it = |names: &str| names.split(' ').any(|name| name.eq_ignore_ascii_case(word));
    match ZONES.iter().find(|(names, _)| is_it(names)) {
        Some((_, minutes)) => Some(Offset::from_seconds(minutes * 60).ok()?.to_time_zone()),
        // Looking for a zone that is not there takes a lock that all threads share.
        None if word.contains('/') => TimeZone::get(word).ok(),
        None => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_the_same_time() {
        let spellings = [
            "2026-03-25T09:30:00Z",
            "2026-03-25T09:30:00.000000000+00:00",
            "2026-03-25 09:30:00",
            " 2026-03-25 09:30:00.00 UTC ",
            "2026-03-25 10:30:00 CET",
            "2026-03-25 01:30:00.000 -0800",
            "2026-03-25 12:30:00 +03",
            "2026-03-25 09:30:00+00",
            "2026-03-25 9:30",
            "2026/03/25 09:30:00",
            "25.03.2026 09:30",
            "3/25/2026 9:30:00 AM",
            "25/03/2026 09:30",
            "Wed, 25 Mar 2026 09:30:00 GMT",
            "1774431000",
            "1774431000000",
            "1774431000000000",
            "1774431000000000000",
            "1.774431E9",
        ];
        for text in spellings {
            assert_eq!(parse(text), Ok(1_774_431_000_000_000), "{text}");
        }
    }

    #[test]
    fn a_doubtful_time_is_refused() {
        assert!(parse("3/4/2026 09:30").unwrap_err().contains("day or the month"));
        for text in ["", "yesterday", "46106.4", "NaN", "2026-03-25 09:30:00 XYZ", "2026-13-01"] {
            assert_eq!(parse(text), Err(UNREADABLE), "{text}");
        }
    }
}
