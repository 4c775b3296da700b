//! Messages that wait for their transaction's end: in memory while they are few, then on disk.

use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use tempfile::SpooledTempFile;

const MEMORY_BYTES: usize = 1 << 20;
const TOMBSTONE: u32 = u32::MAX;

pub(super) struct Spool {
    file: BufWriter<SpooledTempFile>,
    pub length: u64,
}

impl Spool {
    /// The file has no name, so it goes with the process.
    pub(super) fn new(folder: &Path) -> Self {
        Self { file: BufWriter::with_capacity(1 << 16, SpooledTempFile::new_in(MEMORY_BYTES, folder)), length: 0 }
    }

    pub(super) fn push(&mut self, target: u32, message: Option<&[u8]>) -> io::Result<()> {
        let length = message.map_or(TOMBSTONE, |bytes| bytes.len() as u32);
        for bytes in [&target.to_le_bytes(), &length.to_le_bytes(), message.unwrap_or_default()] {
            self.file.write_all(bytes)?;
            self.length += bytes.len() as u64;
        }
        Ok(())
    }

    /// What lies past `length` is written over or never read.
    pub(super) fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.length = self.file.seek(SeekFrom::Start(length))?;
        Ok(())
    }

    /// Calls `visit` with each message and its target, until it returns false.
    pub(super) fn replay(self, mut visit: impl FnMut(u32, Option<&[u8]>) -> bool) -> io::Result<()> {
        let mut file = self.file.into_inner()?;
        file.rewind()?;
        let mut file = BufReader::with_capacity(1 << 16, file).take(self.length);
        let (mut target, mut length, mut message) = ([0; 4], [0; 4], Vec::new());
        while file.limit() > 0 {
            file.read_exact(&mut target)?;
            file.read_exact(&mut length)?;
            let length = Some(u32::from_le_bytes(length)).filter(|length| *length != TOMBSTONE);
            message.resize(length.unwrap_or(0) as usize, 0);
            file.read_exact(&mut message)?;
            if !visit(u32::from_le_bytes(target), length.map(|_| &message[..])) {
                break;
            }
        }
        Ok(())
    }
}
