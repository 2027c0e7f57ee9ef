//! Reads many objects through one `git cat-file`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout};
use std::thread;
use std::time::Duration;

use crate::Error;
use crate::process::{Git, Process, read_up_to};

/// This many ids fit in the smallest pipe, so asking never blocks while git waits for its answers to be read.
const REQUESTS_AT_ONCE: usize = 60;
/// Starting git again is quicker than letting it unpack more than this for nothing.
const MAX_DISCARDED_BYTES: u64 = 16 << 20;
/// Git writes three times for each object. Being woken for every write costs as much as all its other work, so a
/// reader of many objects that has caught up lets the pipe fill.
const TIME_TO_FILL_PIPE: Duration = Duration::from_micros(300);

pub struct Object {
    pub size: u64,
    /// As much of the content as was asked for.
    pub start: Vec<u8>,
}

pub struct Objects<'a> {
    git: Box<dyn Fn(&'static str) -> Git + 'a>,
    running: Option<(Process, ChildStdin, BufReader<ChildStdout>)>,
    skips_missing: bool,
}

impl<'a> Objects<'a> {
    pub fn new(git: impl Fn(&'static str) -> Git + 'a) -> Self {
        Self { git: Box::new(git), running: None, skips_missing: false }
    }

    /// Passes over the objects that the repository lacks, which otherwise are an error.
    pub fn skipping_missing(self) -> Self {
        Self { skips_missing: true, ..self }
    }

    /// Hands `each` the position of every id, with up to `limit` bytes of its object.
    pub fn read(
        &mut self,
        ids: &[&str],
        limit: usize,
        mut each: impl FnMut(usize, Object) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut done = 0;
        'asking: while done < ids.len() {
            let (mut process, mut stdin, mut stdout) = match self.running.take() {
                Some(running) => running,
                None => (self.git)("cat-file").args(["--batch=%(objectsize)"]).spawn()?,
            };
            let asked = &ids[done..ids.len().min(done + REQUESTS_AT_ONCE)];
            if let Err(error) = stdin.write_all((asked.join("\n") + "\n").as_bytes()) {
                process.finish()?;
                return Err(error.into());
            }
            for id in asked {
                if ids.len() > REQUESTS_AT_ONCE && stdout.buffer().is_empty() {
                    thread::sleep(TIME_TO_FILL_PIPE);
                }
                let next = next_object(&mut stdout, id, limit);
                if self.skips_missing && matches!(next, Err(Error::MissingObject(_))) {
                    done += 1;
                    continue;
                }
                let Some(object) = next? else {
                    drop(stdin);
                    process.finish()?;
                    return Err(Error::unexpected_output("cat-file"));
                };
                let unread = object.size - object.start.len() as u64;
                each(done, object)?;
                done += 1;
                if unread > MAX_DISCARDED_BYTES {
                    continue 'asking;
                }
                // A newline follows the content.
                io::copy(&mut stdout.by_ref().take(unread + 1), &mut io::sink())?;
            }
            self.running = Some((process, stdin, stdout));
        }
        Ok(())
    }
}

/// `None` if git's output ends early.
fn next_object(stdout: &mut impl BufRead, id: &str, limit: usize) -> Result<Option<Object>, Error> {
    let mut header = String::new();
    if stdout.read_line(&mut header)? == 0 {
        return Ok(None);
    }
    let size: u64 = header.trim_end().parse().map_err(|_| Error::MissingObject(id.to_owned()))?;
    let wanted = usize::try_from(size).map_or(limit, |size| size.min(limit));
    let start = read_up_to(stdout, wanted)?;
    Ok((start.len() == wanted).then_some(Object { size, start }))
}
