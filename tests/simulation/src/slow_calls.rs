//! Pushes that come while a model takes minutes over each call.

use std::time::Duration;

use reviewfleet_domain::report::{FileStatus, ReviewState};
use tokio::time::sleep;

use crate::change::{LIGHT, PAIR, change, paths, pushed};
use crate::fleet::{SECOND, Setup, Sim};

fn slow(seconds: u64) -> Sim {
    Sim::start(Setup { latency: Duration::from_secs(seconds), ..Setup::default() })
}

#[tokio::test(start_paused = true)]
async fn a_push_waits_for_the_chunks_that_have_begun_and_buys_none_of_them_again() {
    // At 500 s a chunk also outlasts the time for which one worker may hold it.
    for seconds in [160, 500] {
        let sim = slow(seconds);
        sim.submit(&change(PAIR, &paths("bug", 3))).await;
        sim.until_called(3, |call| call.pass == "findings").await;
        let second = sim.review(&pushed(2, change(PAIR, &paths("bug", 4)))).await;

        let reused = second.files.iter().filter(|file| file.status == FileStatus::Reused).count();
        assert_eq!((second.complete, reused, sim.count(|call| call.pass == "findings")), (true, 3, 8), "{seconds} s");
        sim.assert_clean();
    }
}

#[tokio::test(start_paused = true)]
async fn in_a_burst_of_pushes_only_the_last_is_read() {
    for order in [[2, 3, 4, 5], [2, 5, 3, 4]] {
        let sim = slow(160);
        sim.submit(&change(LIGHT, &["push1/code.py"])).await;
        sim.until_called(1, |call| call.pass == "findings").await;
        let push = async |(place, number): (u32, i64)| {
            sleep(place * 10 * SECOND).await;
            (number, sim.review(&pushed(number, change(LIGHT, &[format!("push{number}/code.py")]))).await)
        };
        for (number, report) in futures::future::join_all((0..).zip(order).map(push)).await {
            let read = sim.count(|call| call.paths.contains(&format!("push{number}/code.py")));
            match number {
                5 => assert_eq!((report.complete, report.round), (true, 2), "{order:?}"),
                _ => assert_eq!((report.state, read), (ReviewState::Superseded, 0), "push {number} of {order:?}"),
            }
        }
        sim.assert_clean();
    }
}
