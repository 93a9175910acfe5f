//! Connections between nets of one process, over loopback.

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use tutti_boot::nodes::Secret;
use tutti_sys::memory::memfd;
use tutti_sys::socket::tcp;
use tutti_transport::Header;
use tutti_transport::net::{Card, Identity, Net, address_of};
use tutti_transport::shm::Shm;

const KEY: Secret = Secret([1; 32]);
const HERE: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

struct End {
    net: Net,
    address: u64,
    port: u16,
    /// The sender and number of each packet.
    received: Vec<(u64, u64)>,
}

fn listen(ip: IpAddr, port: u16) -> TcpListener {
    tcp::listen((ip, port).into()).unwrap()
}

fn card(ips: &[IpAddr], port: u16) -> Card {
    Card { key: KEY, ips: ips.into(), port }
}

fn until(mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !is_done() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_micros(200));
    }
}

impl End {
    fn new(rank: u32) -> Self {
        Self::on(&listen(HERE, 0), address_of(1, rank))
    }

    fn on(listener: &TcpListener, address: u64) -> Self {
        let bell = Shm::attach(memfd(c"test", 0).unwrap().as_fd(), 0, 0..1, false).unwrap().bellpull(0);
        let net = Net::new(Identity { address, job_key: KEY, guest_key: Secret([2; 32]) }, bell).unwrap();
        net.listen_on_tcp(listener.try_clone().unwrap().into()).unwrap();
        Self { net, address, port: listener.local_addr().unwrap().port(), received: Vec::new() }
    }

    fn send(&mut self, to: u64, card: Card, number: u64) {
        let line = self.net.line_to(to, || card);
        // SAFETY: the payload is an array of that length.
        assert!(unsafe { self.net.try_send(line, Header { kind: 0, words: [number, 0] }, [0; 8].as_ptr(), 8, false) });
    }

    fn send_to(&mut self, other: &Self, number: u64) {
        self.send(other.address, card(&[HERE], other.port), number);
    }

    fn poll(&mut self) -> &mut Self {
        self.net.poll();
        // SAFETY: no place is given.
        while let Some((from, piece)) = unsafe { self.net.next(|_| None) } {
            self.received.push((from, piece.header.words[0]));
        }
        self.net.finish_poll();
        self
    }

    fn expect(&mut self, from: u64, numbers: std::ops::Range<u64>) {
        until(|| self.poll().received.len() >= numbers.clone().count());
        assert_eq!(std::mem::take(&mut self.received), numbers.map(|number| (from, number)).collect::<Vec<_>>());
    }

    fn await_loss(&mut self, peer: u64) -> Option<String> {
        until(|| self.poll().net.loss_of(peer).is_some());
        self.net.loss_of(peer).unwrap().cause.clone()
    }
}

#[test]
fn two_that_dial_each_other_at_once_lose_nothing() {
    for _ in 0..50 {
        let (mut one, mut other) = (End::new(0), End::new(1));
        for number in 0..3 {
            one.send_to(&other, number);
            other.send_to(&one, number);
        }
        one.expect(other.address, 0..3);
        other.expect(one.address, 0..3);
    }
}

#[test]
fn the_end_of_a_burst_arrives_though_its_sender_never_polls() {
    let (mut sender, mut receiver) = (End::new(0), End::new(1));
    for round in [0..1, 1..200] {
        round.clone().for_each(|number| sender.send_to(&receiver, number));
        receiver.expect(sender.address, round);
    }
}

#[test]
fn packets_outlive_a_sender_that_leaves_with_unread_input() {
    let (mut sender, mut receiver) = (End::new(0), End::new(1));
    receiver.send_to(&sender, 0);
    until(|| receiver.net.is_flushed());
    (0..500).for_each(|number| sender.send_to(&receiver, number));
    until(|| sender.net.is_flushed());
    let address = sender.address;
    drop(sender);
    assert_eq!(receiver.await_loss(address), None);
    receiver.expect(address, 0..500);
}

#[test]
fn the_right_address_wins_over_silent_wrong_and_closed_ones() {
    let (mut sender, mut receiver) = (End::new(0), End::new(1));
    let [silent, wrong, closed] = [2, 3, 4].map(|last| IpAddr::from([127, 0, 0, last]));
    let _silent = listen(silent, receiver.port);
    let mut bystander = End::on(&listen(wrong, receiver.port), address_of(1, 2));
    sender.send(receiver.address, card(&[silent, wrong, closed, HERE], receiver.port), 0);
    receiver.expect(sender.address, 0..1);
    assert!(bystander.poll().received.is_empty());
}

#[test]
fn ipv6_works_where_the_kernel_has_it() {
    let Ok(listener) = tcp::listen((Ipv6Addr::LOCALHOST, 0).into()) else { return };
    let (mut sender, mut receiver) = (End::new(0), End::on(&listener, address_of(1, 1)));
    sender.send(receiver.address, card(&[Ipv6Addr::LOCALHOST.into()], receiver.port), 0);
    receiver.expect(sender.address, 0..1);
}

#[test]
fn a_caller_waits_while_an_earlier_program_has_the_listener() {
    let (listener, mut sender, later) = (listen(HERE, 0), End::new(0), address_of(1, 1));
    let mut earlier = End::on(&listener, address_of(7, 1));
    sender.send(later, card(&[HERE], earlier.port), 0);
    std::thread::sleep(Duration::from_millis(50));
    assert!(earlier.poll().received.is_empty() && !sender.poll().net.is_flushed());
    drop(earlier);
    End::on(&listener, later).expect(sender.address, 0..1);
}

#[test]
fn a_caller_with_the_wrong_key_delivers_nothing_and_learns_why() {
    let (mut sender, mut receiver) = (End::new(0), End::new(1));
    sender.send(receiver.address, Card { key: Secret([9; 32]), ..card(&[HERE], receiver.port) }, 0);
    assert!(sender.await_loss(receiver.address).unwrap().contains("somebody else answers there"));
    assert_eq!(sender.net.take_undelivered().map(|(peer, _)| peer), Some(receiver.address));
    assert!(receiver.poll().received.is_empty());
}

#[test]
fn silent_and_garbled_connections_keep_no_peer_out() {
    let (mut sender, mut receiver) = (End::new(0), End::new(1));
    let strays: Vec<_> = (0..200).map(|_| TcpStream::connect((HERE, receiver.port)).unwrap()).collect();
    for (len, mut stray) in strays.iter().enumerate().step_by(5) {
        stray.write_all(&vec![0xff; len]).unwrap();
    }
    sender.send_to(&receiver, 0);
    receiver.expect(sender.address, 0..1);
}
