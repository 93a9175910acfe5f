mod mistakes;
mod reading;
mod routes;

use std::path::Path;

use super::*;

fn parse(body: &str) -> Result<Platform, Error> {
    Platform::from_text(&format!("<platform version='4.1'>{body}</platform>"), Path::new("p.xml"))
}

fn cluster(hosts: usize, more: &str) -> String {
    format!("<cluster id='c' prefix='n' radical='0-{}' speed='1Gf' bw='1GBps' lat='1us' {more}/>", hosts - 1)
}

/// The names of the route's links, and its latency.
fn route(platform: &Platform, from: &str, to: &str) -> (String, f64) {
    let ([from, to], mut links) = ([from, to].map(|name| platform.host_named(name).unwrap()), Vec::new());
    let latency = platform.route(from, to, &mut links).unwrap();
    (links.iter().map(|&link| platform.link_name(link)).collect::<Vec<_>>().join(" "), latency)
}

/// Has nearly every element of the format.
const SAMPLE: &str = r#"<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <config><prop id="smpi/host-speed" value="2Gf"/></config>
  <zone id="world" routing="Floyd">
    <cluster id="tree" prefix="t" suffix="" radical="0-2,7" speed="1Gf" bw="1GBps" lat="1us"
             topology="FAT_TREE" topo_parameters="2;2,2;1,2;1,2" limiter_link="2GBps"/>
    <cluster id="ring" prefix="r" radical="1-3" speed="1Gf" bw="1GBps" lat="1us" topology="TORUS" topo_parameters="3"/>
    <cluster id="fly" prefix="f" radical="1-8" speed="1Gf" bw="1GBps" topology="DRAGONFLY" topo_parameters="2,1;2,1;2,1;1"/>
    <zone id="room" routing="Cluster">
      <cabinet id="rack" prefix="k" suffix="" radical="1-2" speed="1Gf" bw="1GBps" lat="1us"/>
      <host id="café" speed="4Gf,2Gf" pstate="1" core="8">
        <prop id="smpi/os" value="0:1e-6:0"/>
        <disk id="d" read_bw="1MBps" write_bw="1MBps"><prop id="size" value="1GiB"/></disk>
      </host>
      <link id="own" bandwidth="8Gbps" latency="2us" sharing_policy="SPLITDUPLEX"/>
      <host_link id="café" up="own_UP" down="own_DOWN"/>
      <backbone id="spine" bandwidth="1GiBps" latency="3us"/>
      <router id="door"/>
    </zone>
    <zone id="net" routing="Vivaldi">
      <peer id="p" speed="1Gf" bw_in="1MBps" bw_out="2MBps" coordinates="0 0 1"/>
      <peer id="q" speed="1Gf" bw_in="1MBps" bw_out="2MBps" coordinates="3 4 -2"/>
    </zone>
    <link id="a" bandwidth="1GBps" latency="1ms"/>
    <link id="b" bandwidth="1GBps" latency="1ms" sharing_policy="SPLITDUPLEX"/>
    <link id="short" bandwidth="1GBps" sharing_policy="FATPIPE"/>
    <trace id="slow" periodicity="4">
      1 5e8
      3 1e9
    </trace>
    <trace_connect kind="BANDWIDTH" trace="slow" element="a"/>
    <zoneRoute src="room" dst="ring" gw_src="door" gw_dst="r1"><link_ctn id="a"/></zoneRoute>
    <zoneRoute src="ring" dst="net" gw_src="r2" gw_dst="p"><link_ctn id="b" direction="UP"/></zoneRoute>
    <bypassZoneRoute src="net" dst="room" gw_src="q" gw_dst="k1"><link_ctn id="short"/></bypassZoneRoute>
  </zone>
</platform>
"#;

fn sample() -> Platform {
    Platform::from_text(SAMPLE, Path::new("sample.xml")).unwrap()
}
