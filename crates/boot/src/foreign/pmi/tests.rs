//! The client against a launcher that gives no mapping and takes only short values.

use std::io::BufRead;
use std::os::fd::IntoRawFd;
use std::os::unix::net::UnixStream;
use std::sync::Barrier;
use std::thread;

use tutti_params::Params;

use super::*;

const RANKS: u32 = 3;

fn serve(mut socket: &UnixStream, store: &Mutex<HashMap<String, String>>, barrier: &Barrier) {
    for line in BufReader::new(socket).lines().map(Result::unwrap) {
        let words: HashMap<_, _> = line.split(' ').map(|word| word.split_once('=').unwrap()).collect();
        let answer = match words["cmd"] {
            "init" => "response_to_init rc=0".into(),
            "get_maxes" => "maxes vallen_max=12".into(),
            "get_my_kvsname" => "my_kvsname kvsname=store".into(),
            "get_appnum" => "appnum appnum=-1".into(),
            "get_universe_size" => "universe_size size=8".into(),
            "put" if words["value"].len() < 12 => {
                store.lock().unwrap().insert(words["key"].into(), words["value"].into());
                "put_result rc=0".into()
            }
            "get" => match store.lock().unwrap().get(words["key"]) {
                Some(value) => format!("get_result rc=0 value={value}"),
                None => "get_result rc=1".into(),
            },
            "barrier_in" => {
                barrier.wait();
                "barrier_out".into()
            }
            _ => break,
        };
        writeln!(socket, "cmd={answer}").unwrap();
    }
}

#[test]
fn ranks_find_their_neighbours_without_a_mapping_and_notice_the_launchers_end() {
    let (store, barrier, deadline) =
        (&Mutex::default(), &Barrier::new(RANKS as usize), Deadline::new(&Params::default()));
    thread::scope(|scope| {
        for rank in 0..RANKS {
            let (near, far) = UnixStream::pair().unwrap();
            scope.spawn(move || serve(&far, store, barrier));
            scope.spawn(move || {
                let (client, greeting) = Client::adopt(near.into_raw_fd(), rank, RANKS, deadline).unwrap();
                let neighbours = client.neighbours(deadline);
                client.put(&[rank as u8; 100], deadline).and_then(|()| client.exchange(&[], deadline)).unwrap();
                let (entry, early_loss) = (client.get(2, deadline), client.loss());
                client.take_leave();
                assert_eq!((greeting.app_number, greeting.universe_size), (None, Some(8)));
                assert_eq!((neighbours.unwrap(), entry.unwrap()), (vec![0, 1, 2], vec![2; 100]));
                assert!(early_loss.is_none() && client.loss().is_some());
            });
        }
    });
}
