use proptest::prelude::*;

use super::*;

fn links(platform: &Platform, from: &str, to: &str) -> String {
    route(platform, from, to).0.replace("c_", "")
}

#[test]
fn flat_cluster() {
    let platform = parse(&cluster(3, "bb_bw='2GBps' bb_lat='5us' limiter_link='1GBps'")).unwrap();
    assert_eq!(links(&platform, "n0", "n2"), "link_0_limiter link_0_UP backbone link_2_DOWN link_2_limiter");
    assert_eq!(links(&platform, "n1", "n1"), "link_1_limiter link_1_UP backbone link_1_DOWN");
    assert!((route(&platform, "n0", "n2").1 - 7e-6).abs() < 1e-15);
    assert_eq!(links(&parse(&cluster(3, "loopback_bw='1GBps'")).unwrap(), "n1", "n1"), "link_1_loopback");
}

#[test]
fn torus_breaks_ties_upward_except_from_the_middle() {
    let platform = parse(&cluster(8, "topology='TORUS' topo_parameters='4,2'")).unwrap();
    assert_eq!(links(&platform, "n0", "n6"), "link_from_0_to_1_UP link_from_1_to_2_UP link_from_2_to_6_UP");
    assert_eq!(links(&platform, "n2", "n0"), "link_from_1_to_2_DOWN link_from_0_to_1_DOWN");
    assert_eq!(links(&platform, "n3", "n1"), "link_from_3_to_0_UP link_from_0_to_1_UP");
    assert_eq!(links(&platform, "n3", "n3"), "__loopback__");
}

#[test]
fn fat_tree_climbs_by_the_target_and_descends_by_the_source() {
    let platform = parse(&cluster(16, "topology='FAT_TREE' topo_parameters='2;4,4;1,2;1,2'")).unwrap();
    assert_eq!(links(&platform, "n0", "n3"), "level_0_node_0_port_0_UP level_0_node_3_port_0_DOWN");
    assert_eq!(
        links(&platform, "n0", "n15"),
        "level_0_node_0_port_0_UP level_1_node_0_port_3_UP level_1_node_3_port_1_DOWN level_0_node_15_port_0_DOWN"
    );
    assert!(links(&platform, "n1", "n15").contains("level_1_node_3_port_3_DOWN"));
}

#[test]
fn dragonfly_goes_on_from_chassis_zero() {
    let platform = parse(&cluster(8, "topology='DRAGONFLY' topo_parameters='2,4;2,1;2,1;1'")).unwrap();
    assert_eq!(
        links(&platform, "n2", "n4"),
        "host_2_UP group_0_chassis_1_routers_0_and_1_UP group_0_router_1_chassis_0_and_1_DOWN groups_0_and_1_UP host_4_DOWN"
    );
    assert_eq!(
        links(&platform, "n2", "n3"),
        "host_2_UP group_0_chassis_1_routers_0_and_1_UP group_0_router_1_chassis_0_and_1_UP host_3_DOWN"
    );
    assert_eq!(platform.link(platform.link_count() as LinkId - 1).bandwidth, 4e9);
}

#[test]
fn zones_gateways_bypasses_and_vivaldi() {
    let platform = sample();
    assert_eq!(links(&platform, "café", "q"), "own_UP spine a ring_link_from_0_to_1_UP b_UP link_p_UP link_q_DOWN");
    assert_eq!(links(&platform, "p", "r2"), "b_DOWN");
    assert_eq!(links(&platform, "q", "k2"), "short link_k1_UP spine link_k2_DOWN");
    assert_eq!(route(&platform, "p", "q").1, 8e-3);
}

/// Hosts `h0` and so on, with one-way routes of `length` links that are named after their ends.
fn graph(routing: &str, hosts: usize, edges: &[(usize, usize, usize)]) -> Platform {
    let mut body: String = (0..hosts).map(|host| format!("<host id='h{host}' speed='1f'/>")).collect();
    for (from, to, length) in edges {
        let hops = format!("<link_ctn id='{from}-{to}'/>").repeat(*length);
        body += &format!(
            "<link id='{from}-{to}' bandwidth='1Bps'/><route src='h{from}' dst='h{to}' symmetrical='NO'>{hops}</route>"
        );
    }
    parse(&format!("<zone id='z' routing='{routing}'>{body}</zone>")).unwrap()
}

#[test]
fn ties_go_by_the_order_of_hosts_for_floyd_and_of_routes_for_dijkstra() {
    let diamond = [(0, 2, 1), (0, 1, 1), (1, 3, 1), (2, 3, 1), (0, 3, 3)];
    assert_eq!(links(&graph("Floyd", 4, &diamond), "h0", "h3"), "0-1 1-3");
    assert_eq!(links(&graph("Dijkstra", 4, &diamond), "h0", "h3"), "0-2 2-3");
    assert_eq!(links(&graph("Full", 4, &diamond), "h0", "h3"), "0-3 0-3 0-3");
}

proptest! {
    #[test]
    fn lazy_searches_agree_with_the_whole_table(lengths in prop::collection::btree_map((0..7usize, 0..7usize), 1..3usize, 0..20)) {
        let edges: Vec<_> = lengths.iter().map(|(&(a, b), &length)| (a, b, length)).filter(|edge| edge.0 != edge.1).collect();
        let pairs = || (0..7).flat_map(|a| (0..7).map(move |b| (a, b))).filter(|(a, b)| a != b);
        let mut table = [[None; 7]; 7];
        edges.iter().for_each(|&(a, b, length)| table[a][b] = Some((length, a)));
        for (via, (a, b)) in (0..7).flat_map(|via| pairs().map(move |pair| (via, pair))) {
            if let (Some((first, _)), Some((second, before))) = (table[a][via], table[via][b])
                && table[a][b].is_none_or(|(known, _)| first + second < known)
            {
                table[a][b] = Some((first + second, before));
            }
        }
        let (floyd, dijkstra) = (graph("Floyd", 7, &edges), graph("Dijkstra", 7, &edges));
        for (a, b) in pairs() {
            let mut found = Vec::new();
            let length = dijkstra.route(a as HostId, b as HostId, &mut found).ok().map(|_| found.len());
            prop_assert_eq!(length, table[a][b].map(|entry| entry.0));
            found.clear();
            prop_assert_eq!(floyd.route(a as HostId, b as HostId, &mut found).is_ok(), length.is_some());
            let last = found.last().map(|&link| floyd.link_name(link));
            prop_assert_eq!(last, table[a][b].map(|(_, before)| format!("{before}-{b}")));
        }
    }
}
