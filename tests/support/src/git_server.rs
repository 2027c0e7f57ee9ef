//! `git daemon` on loopback, behind a connection that can be slow or go silent.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::git_fixture::Fixture;

/// Short enough for a test, and long enough for a busy machine.
pub const MAX_SILENCE: Duration = Duration::from_secs(4);
/// A slow connection needs more than twice `MAX_SILENCE` for this much.
pub const LARGE_BYTES: usize = 3 << 20;
const PIECE_BYTES: usize = 32 << 10;
const BETWEEN_PIECES: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub enum Pace {
    Fast,
    Slow,
    /// The connection stays open after this many bytes.
    SilentAfter(usize),
}

pub struct GitServer {
    pub address: SocketAddr,
    root: PathBuf,
    pace: Arc<Mutex<Pace>>,
    closed: Receiver<()>,
}

impl GitServer {
    pub fn start(origin: &Fixture, pace: Pace) -> Self {
        origin.git(&["config", "uploadpack.allowFilter", "true"]);
        let (listener, pace) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(pace)));
        let (closing, closed) = mpsc::channel();
        let server =
            Self { address: listener.local_addr().unwrap(), root: origin.root().into(), pace: pace.clone(), closed };
        let root = server.root.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (root, pace, closing) = (root.clone(), *pace.lock().unwrap(), closing.clone());
                thread::spawn(move || {
                    let _ = serve(client, &root, pace);
                    if matches!(pace, Pace::SilentAfter(_)) {
                        let _ = closing.send(());
                    }
                });
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("git://{}{}", self.address, self.root.display())
    }

    /// For the connections from now on.
    pub fn set_pace(&self, pace: Pace) {
        *self.pace.lock().unwrap() = pace;
    }

    /// Returns once every process that held one of the silent connections has let go of it.
    pub fn await_hang_up(&self) {
        self.closed.recv_timeout(Duration::from_secs(120)).expect("a child of git still holds the connection");
    }
}

fn serve(mut client: TcpStream, root: &Path, pace: Pace) -> io::Result<()> {
    let limit = if let Pace::SilentAfter(bytes) = pace { bytes } else { usize::MAX };
    if limit > 0 {
        let mut command = Command::new("git");
        command.args(["daemon", "--inetd", "--export-all", "--log-destination=none"]).arg(root.join(".git"));
        let mut daemon = command.stdin(OwnedFd::from(client.try_clone()?)).stdout(Stdio::piped()).spawn()?;
        let sent = send(daemon.stdout.take().unwrap().take(limit as u64), &mut client, pace);
        let _ = daemon.kill();
        daemon.wait().and(sent)?;
    }
    if limit < usize::MAX {
        io::copy(&mut client, &mut io::sink())?;
    }
    Ok(())
}

fn send(mut output: impl Read, client: &mut TcpStream, pace: Pace) -> io::Result<()> {
    let mut piece = vec![0; PIECE_BYTES];
    while let length @ 1.. = output.read(&mut piece)? {
        client.write_all(&piece[..length])?;
        if matches!(pace, Pace::Slow) {
            thread::sleep(BETWEEN_PIECES * length as u32 / PIECE_BYTES as u32);
        }
    }
    Ok(())
}
