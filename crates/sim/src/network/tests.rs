use super::*;
use proptest::prelude::*;

fn platform(body: &str) -> Platform {
    Platform::from_text(&format!(r#"<platform version="4.1">{body}</platform>"#), "test.xml".as_ref()).unwrap()
}

/// Two hosts on one link; `more` ends its tag.
fn pair(more: &str) -> String {
    format!(
        r#"<zone id="z" routing="Full"><host id="a" speed="1f"/><host id="b" speed="1f"/>
        <link id="wire" bandwidth="1Gbps" latency="50us" {more}/>
        <route src="a" dst="b"><link_ctn id="wire"/></route></zone>"#
    )
}

fn network<'p>(platform: &'p Platform, options: &str) -> Network<'p> {
    let mut settings = Settings::default();
    settings.apply_option(options).unwrap();
    Network::new(platform, &settings)
}

/// When each message (start, from, to, payload) ends.
fn ends(network: &mut Network, messages: &[(f64, usize, usize, u64)]) -> Vec<f64> {
    for (token, &(start, from, to, payload)) in messages.iter().enumerate() {
        network.start(start, from, to, payload, token as u64).unwrap();
    }
    let mut ends = vec![f64::NAN; messages.len()];
    while let Some(time) = network.next_event() {
        network.advance(time, |token| ends[token as usize] = time);
    }
    ends
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-8 * b;
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_close), "{found:?} != {expected:?}");
}

#[test]
fn one_message_takes_latency_then_bytes() {
    let pair = platform(&pair(""));
    for (options, payload, expected) in [
        ("network/model:SMPI", 8, 50e-6 * 2.01467 + 24.0 * 1.05 / (125e6 * 0.812084)),
        ("network/model:SMPI", 241, 50e-6 * 2.01467 + 257.0 * 1.05 / (125e6 * 0.812084)),
        ("network/model:SMPI", 242, 50e-6 * 1.95341 + 258.0 * 1.05 / (125e6 * 0.338112)),
        ("network/model:SMPI", 1 << 24, 50e-6 * 11.6436 + 16777232.0 * 1.05 / (125e6 * 0.940694)),
        ("network/model:LV08", 984, 50e-6 * 13.01 + 1000.0 * 1.05 / (125e6 * 0.97)),
        ("network/model:raw", 984, 50e-6 + 1000.0 / 125e6),
        ("network/model:CM02 network/TCP-gamma:100", 984, 50e-6 + 1000.0 / 1e6),
    ] {
        assert_close(&ends(&mut network(&pair, options), &[(0.0, 0, 1, payload)]), &[expected]);
    }
}

#[test]
fn a_backbone_is_shared() {
    let rack = platform(
        r#"<cluster id="c" prefix="n" suffix="" radical="0-15" speed="1f" bw="125MBps" lat="20us"
        bb_bw="375MBps" bb_lat="10us"/>"#,
    );
    let mut network = network(&rack, "network/model:SMPI");
    let messages: Vec<_> = (0..8).map(|host| (0.0, host, host + 8, 100_000)).collect();
    let draining = 8.0 * 100_016.0 * 1.05 / (375e6 * 0.940694);
    assert_close(&ends(&mut network, &messages), &[50e-6 * 11.6436 + draining; 8]);
    let busiest = network.busiest_links(2);
    assert_close(&[busiest[0].bytes, busiest[0].busy, busiest[1].bytes], &[800_128.0, draining, 100_016.0]);
    assert_eq!((network.flows_started(), network.bytes_carried()), (8, 800_000));
}

#[test]
fn a_late_flow_takes_half_unless_the_link_is_a_fat_pipe() {
    let messages = [(0.0, 0, 1, 250_000 - 16), (1e-3, 1, 0, 250_000 - 16)];
    let run = |more| ends(&mut network(&platform(&pair(more)), "network/model:raw"), &messages);
    assert_close(&run(""), &[3.05e-3, 4.05e-3]);
    assert_close(&run(r#"sharing_policy="FATPIPE""#), &[2.05e-3, 3.05e-3]);
}

#[test]
fn events_within_the_precision_merge() {
    let pair = platform(&pair(r#"sharing_policy="FATPIPE""#));
    let messages = [(0.0, 0, 1, 984), (4e-7, 0, 1, 984), (2e-6, 0, 1, 984)];
    assert_close(&ends(&mut network(&pair, "network/model:raw surf/precision:1us"), &messages), &[58e-6, 58e-6, 60e-6]);
}

#[test]
fn a_profile_changes_a_flow_on_its_way() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("wire.txt"), "1 25e6\n3 125e6\n").unwrap();
    let file = folder.path().join("platform.xml");
    let body = pair(r#"bandwidth_file="wire.txt""#);
    std::fs::write(&file, format!(r#"<platform version="4.1">{body}</platform>"#)).unwrap();
    let pair = Platform::read(&file).unwrap();
    let mut network = network(&pair, "network/model:raw network/latency-factor:0");
    assert_close(&ends(&mut network, &[(0.0, 0, 1, 300_000_000 - 16)]), &[4.0]);
}

#[test]
fn flows_that_ended_are_used_again() {
    let pair = platform(&pair(""));
    let mut network = network(&pair, "network/model:SMPI");
    for second in 0..10 {
        ends(&mut network, &[(f64::from(second), 0, 1, 8), (f64::from(second), 1, 0, 8)]);
    }
    assert_eq!(network.flows.len(), 2);
}

#[derive(Clone, Debug)]
struct Claim {
    weight: f64,
    cap: f64,
    /// For each link, the part of the share that loads it.
    parts: Vec<f64>,
}

/// Max-min by its definition: all levels rise together, and whoever meets a limit stops.
fn naive_shares(capacities: &[f64], claims: &[&Claim]) -> Vec<f64> {
    let mut shares = vec![None; claims.len()];
    while shares.contains(&None) {
        let level_of_link = |link: usize| {
            let users = || claims.iter().zip(&shares);
            let load: f64 = users().map(|(claim, share)| claim.parts[link] * share.unwrap_or(0.0)).sum();
            let rising = users().filter(|(_, share)| share.is_none());
            (capacities[link] - load) / rising.map(|(claim, _)| claim.parts[link] * claim.weight).sum::<f64>()
        };
        let limit_of = |claim: &Claim| {
            let links = (0..capacities.len()).filter(|&link| claim.parts[link] > 0.0);
            links.map(level_of_link).fold(claim.cap / claim.weight, f64::min)
        };
        let rising = (0..claims.len()).filter(|&flow| shares[flow].is_none());
        let (level, flow) =
            rising.map(|flow| (limit_of(claims[flow]), flow)).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        shares[flow] = Some(level * claims[flow].weight);
    }
    shares.into_iter().flatten().collect()
}

const LINKS: usize = 8;
const FLOWS: usize = 14;

/// Round numbers make the ties that regular machines have.
fn amount() -> impl Strategy<Value = f64> {
    prop_oneof![(1..4).prop_map(f64::from), 0.1..10.0]
}

fn claim() -> impl Strategy<Value = Claim> {
    let part = prop_oneof![6 => Just(0.0), 2 => Just(1.0), 1 => Just(0.05)];
    (amount(), amount(), prop::collection::vec(part, LINKS)).prop_map(|(weight, cap, parts)| Claim {
        weight,
        cap,
        parts,
    })
}

proptest! {
    #[test]
    fn repaired_shares_are_those_of_a_fresh_solution(
        mut capacities in prop::collection::vec(amount(), LINKS),
        steps in prop::collection::vec(
            (0..FLOWS, prop::option::weighted(0.7, claim()), prop::option::weighted(0.1, (0..LINKS, amount())), any::<bool>()),
            1..60,
        ),
    ) {
        let (mut sharing, mut claims, mut shares) = (Sharing::default(), vec![None; FLOWS], [0.0; FLOWS]);
        (0..).zip(&capacities).for_each(|(link, &capacity)| sharing.set_capacity(link, capacity));
        for (flow, claim, change, solves) in steps {
            if claims[flow].take().is_some() {
                sharing.remove(flow as u32);
            }
            if let Some(Claim { weight, cap, parts }) = &claim {
                sharing.add(flow as u32, *weight, *cap, (0..).zip(parts.iter().copied()).filter(|&(_, part)| part > 0.0));
            }
            claims[flow] = claim;
            if let Some((link, capacity)) = change {
                capacities[link] = capacity;
                sharing.set_capacity(link as u32, capacity);
            }
            if solves {
                sharing.solve(|flow, share| shares[flow as usize] = share);
                let present = claims.iter().zip(shares).filter_map(|(claim, share)| Some((claim.as_ref()?, share)));
                let (present, found): (Vec<_>, Vec<_>) = present.unzip();
                assert_close(&found, &naive_shares(&capacities, &present));
            }
        }
    }

    #[test]
    fn the_agenda_gives_each_flows_last_time_in_order(moves in prop::collection::vec((0..20u32, amount()), 0..80)) {
        let mut agenda = Agenda::default();
        moves.iter().for_each(|&(flow, time)| agenda.set(flow, time));
        let events: Vec<_> = std::iter::from_fn(|| agenda.pop_if(|_| true)).collect();
        prop_assert!(events.is_sorted_by_key(|&(time, _)| time));
        let found: std::collections::BTreeMap<_, _> = events.iter().map(|&(time, flow)| (flow, time)).collect();
        prop_assert_eq!(found.len(), events.len());
        prop_assert_eq!(found, moves.into_iter().collect());
    }
}
