//! A text file as a stream of UTF-8, whether it is gzipped or in UTF-16.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::expansion::Gunzip;
use crate::AuditError;

const OPENING_BYTES: u64 = 1 << 16;

pub(super) type Stream = Box<dyn BufRead + Send>;

pub(super) fn open(path: &Path) -> Result<Stream, AuditError> {
    let mut stream = decoded(path)?;
    let start = stream.fill_buf().map_err(AuditError::reading(path))?;
    let ends_lines_in_returns = start.contains(&b'\r') && !start.contains(&b'\n');
    Ok(if ends_lines_in_returns { buffered(ReturnsAsLineFeeds(stream)) } else { stream })
}

/// Excel's "Macintosh" CSV ends its lines so.
struct ReturnsAsLineFeeds(Stream);

impl Read for ReturnsAsLineFeeds {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        buffer[..length].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(length)
    }
}

fn decoded(path: &Path) -> Result<Stream, AuditError> {
    let open = || -> io::Result<Stream> {
        let mut stream = buffered(File::open(path)?);
        if stream.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
            stream = buffered(Gunzip::new(stream));
        }
        let unmarked = match stream.fill_buf()? {
            [0xef, 0xbb, 0xbf, ..] => {
                stream.consume(3);
                return Ok(stream);
            }
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => None,
            [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
            [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
            _ => return Ok(stream),
        };
        Ok(buffered(
            DecodeReaderBytesBuilder::new().encoding(unmarked).strip_bom(true).build(stream),
        ))
    };
    open().map_err(AuditError::reading(path))
}

fn buffered(reader: impl Read + Send + 'static) -> Stream {
    Box::new(BufReader::with_capacity(1 << 16, reader))
}

/// Enough of the text to tell its kind.
pub(super) fn opening(path: &Path) -> Result<String, AuditError> {
    let mut bytes = Vec::new();
    open(path)?.take(OPENING_BYTES).read_to_end(&mut bytes).map_err(AuditError::reading(path))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// One record, which may be in Windows-1252.
pub(super) fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0,
    }
}
