//! What can be worked out again from a snapshot. Losing it costs only time, so nothing here fails.
//!
//! A cache file is a list of blocks, each with its own checksum, so that a reader pays only for the
//! blocks that it needs. It starts with a table of where each lies.

use std::env;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::LazyLock;

use jiff::Timestamp;
use lineage_core::{InputFile, digest};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::commit::DataFile;
use crate::folder::Folder;
use crate::{Store, answers};

/// A row of the table has a block's start, its length and its checksum.
const ROW: u64 = 3 * size_of::<u64>() as u64;

pub(crate) const BUFFER_BYTES: usize = 1 << 18;

pub(crate) struct Cache {
    path: PathBuf,
    /// Every checksum depends on this, so a file that was made from something else fails them all.
    seal: u64,
}

pub(crate) struct BlockSum {
    length: u64,
    checksum: u64,
}

pub(crate) struct Blocks {
    file: File,
    size: u64,
    seal: u64,
}

/// Two builds of one version may work things out differently, so the program's own file counts.
static PROGRAM: LazyLock<String> =
    LazyLock::new(|| match env::current_exe().and_then(|it| InputFile::of(&it)) {
        Ok(InputFile { bytes, modified, .. }) => format!("{bytes} {modified}"),
        Err(_) => Timestamp::now().to_string(),
    });

fn checksum(seal: u64, number: usize, block: &[u8]) -> u64 {
    xxh3_64_with_seed(block, seal.wrapping_add(number as u64))
}

impl Cache {
    pub fn new(folder: &Folder, name: &str, key: &impl std::hash::Hash) -> Self {
        let seal = digest(&(env!("CARGO_PKG_VERSION"), &*PROGRAM, key)) as u64;
        Self { path: folder.cache().join(name), seal }
    }

    /// An index of these files. It does not hold once one of them is touched, so that it never
    /// hides damage.
    pub fn of<'a>(folder: &Folder, name: &str, files: impl Iterator<Item = &'a DataFile>) -> Self {
        let state = |file: &'a DataFile| {
            let found = fs::metadata(folder.data_path(file)).ok();
            (&file.name, found.map(|it| (it.len(), it.modified().ok())))
        };
        Self::new(folder, name, &Vec::from_iter(files.map(state)))
    }

    pub fn open(&self) -> Option<Blocks> {
        let file = File::open(&self.path).ok()?;
        Some(Blocks { size: file.metadata().ok()?.len(), file, seal: self.seal })
    }

    pub fn keep(&self, blocks: &[Vec<u8>]) {
        let sums = blocks.iter().enumerate().map(|(number, it)| self.sum_of(number, it));
        self.write(&Vec::from_iter(sums), |file| {
            blocks.iter().try_for_each(|it| file.write_all(it))
        });
    }

    pub fn sum_of(&self, number: usize, block: &[u8]) -> BlockSum {
        BlockSum { length: block.len() as u64, checksum: checksum(self.seal, number, block) }
    }

    /// A reader or another writer may come between. A checksum then fails, and that is a miss.
    pub fn write(
        &self,
        sums: &[BlockSum],
        blocks: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) {
        let write = || -> io::Result<()> {
            let mut file = BufWriter::with_capacity(BUFFER_BYTES, self.create()?);
            let mut start = ROW * sums.len() as u64;
            for &BlockSum { length, checksum } in sums {
                file.write_all([start, length, checksum].map(u64::to_le_bytes).as_flattened())?;
                start += length;
            }
            blocks(&mut file)?;
            file.flush()
        };
        let _ = write();
    }

    /// A store may be read-only. Asking this drops what was kept.
    pub fn can_be_kept(&self) -> bool {
        self.create().is_ok()
    }

    fn create(&self) -> io::Result<File> {
        let _ = self.path.parent().map(fs::create_dir);
        // Those who have the old file open keep reading that.
        let _ = fs::remove_file(&self.path);
        File::create(&self.path)
    }
}

impl Blocks {
    /// The table ends where the first block starts.
    pub fn last(&mut self) -> Option<Vec<u8>> {
        let start = u64::from_le_bytes(self.read(0, size_of::<u64>() as u64)?.try_into().ok()?);
        self.get((start / ROW).checked_sub(1)? as usize)
    }

    /// It gives nothing if the block is missing or damaged.
    pub fn get(&mut self, number: usize) -> Option<Vec<u8>> {
        let row = self.read(ROW * number as u64, ROW)?;
        let &[start, length, sum] = row.as_chunks().0 else { return None };
        let [start, length, sum] = [start, length, sum].map(u64::from_le_bytes);
        self.read(start, length).filter(|it| checksum(self.seal, number, it) == sum)
    }

    fn read(&mut self, start: u64, length: u64) -> Option<Vec<u8>> {
        let mut bytes =
            vec![0; (start.checked_add(length)? <= self.size).then_some(length)? as usize];
        self.file
            .seek(SeekFrom::Start(start))
            .and_then(|_| self.file.read_exact(&mut bytes))
            .ok()?;
        Some(bytes)
    }
}

impl Store {
    /// The answers stay, since each ingest replaces them.
    pub(crate) fn forget_indexes(&self) {
        let entries = fs::read_dir(self.folder.cache()).into_iter().flatten().flatten();
        for entry in entries.filter(|it| it.file_name() != answers::FILE) {
            let _ = fs::remove_file(entry.path());
        }
    }

    /// What was last kept under this name, if that was with this key and is still whole.
    pub fn cached(&self, name: &str, key: &str) -> Option<Vec<u8>> {
        Cache::new(&self.folder, name, &key).open()?.get(0)
    }

    pub fn keep_cached(&self, name: &str, key: &str, content: Vec<u8>) {
        Cache::new(&self.folder, name, &key).keep(&[content]);
    }
}
