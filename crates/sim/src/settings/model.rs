//! The constants of the network model: a named set, of which each can be overridden.

use super::values::{self, Parsed, Refusal};

/// SMPI's fit to TCP on Ethernet: size above which it applies, latency factor, bandwidth factor.
const SMPI_FACTORS: [(u64, f64, f64); 9] = [
    (0, 2.01467, 0.812084),
    (257, 1.95341, 0.338112),
    (732, 1.9503, 0.341987),
    (1426, 1.61075, 0.608902),
    (3484, 1.88101, 0.77493),
    (5776, 2.18796, 1.08739),
    (9376, 2.59299, 0.58729),
    (15424, 3.48845, 0.697866),
    (65472, 11.6436, 0.940694),
];

/// What is set wins over the preset, in whichever order they were given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NetworkModel {
    pub(super) preset: Preset,
    pub(super) latency_factors: Option<Factors>,
    pub(super) bandwidth_factors: Option<Factors>,
    pub(super) weight_bytes: Option<f64>,
    pub(super) window: Option<f64>,
    pub(super) cross_traffic: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Preset {
    #[default]
    Smpi,
    Cm02,
    Lv08,
    Raw,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Factors(Vec<(u64, f64)>);

impl NetworkModel {
    /// What a route's latency and a flow's share are multiplied by, for `bytes` on the wire.
    pub(crate) fn factors(&self, bytes: u64) -> (f64, f64) {
        let (latency, bandwidth) = match self.preset {
            Preset::Smpi => SMPI_FACTORS.iter().rfind(|row| bytes > row.0).map_or((1.0, 1.0), |row| (row.1, row.2)),
            Preset::Lv08 => (13.01, 0.97),
            Preset::Cm02 | Preset::Raw => (1.0, 1.0),
        };
        let chosen = |set: &Option<Factors>, preset| set.as_ref().map_or(preset, |factors| factors.at(bytes));
        (chosen(&self.latency_factors, latency), chosen(&self.bandwidth_factors, bandwidth))
    }

    /// The time that each link takes to carry this much counts as latency in a flow's weight.
    pub(crate) fn weight_bytes(&self) -> f64 {
        self.weight_bytes.unwrap_or(match self.preset {
            Preset::Smpi => 8775.0,
            Preset::Lv08 => 20537.0,
            Preset::Cm02 | Preset::Raw => 0.0,
        })
    }

    /// The most bytes that a flow moves in a round trip.
    pub(crate) fn window(&self) -> f64 {
        let window = self.window.unwrap_or(if self.preset == Preset::Raw { 0.0 } else { 4194304.0 });
        if window > 0.0 { window } else { f64::INFINITY }
    }

    pub(crate) fn has_cross_traffic(&self) -> bool {
        self.cross_traffic.unwrap_or(self.preset != Preset::Raw)
    }
}

impl Preset {
    pub(super) fn parse(text: &str) -> Parsed<Preset> {
        match text.to_ascii_lowercase().as_str() {
            "smpi" => Ok(Preset::Smpi),
            "cm02" => Ok(Preset::Cm02),
            "lv08" => Ok(Preset::Lv08),
            "raw" => Ok(Preset::Raw),
            "ib" | "constant" | "ns-3" | "ns3" | "reno" | "reno2" | "vegas" => {
                Err(Refusal::Unmodelled("the models are SMPI (the default), CM02, LV08 and raw"))
            }
            _ => values::invalid("the models are SMPI, CM02, LV08 and raw"),
        }
    }
}

impl Factors {
    /// One number, or a table by size.
    pub(super) fn parse(text: &str, factor: fn(&str) -> Parsed<f64>) -> Parsed<Factors> {
        let is_table = text.contains([':', ';']);
        Ok(Factors(if is_table { values::by_size(text, "ABOVE:FACTOR", factor)? } else { vec![(0, factor(text)?)] }))
    }

    fn at(&self, bytes: u64) -> f64 {
        self.0.iter().rfind(|&&(above, _)| bytes > above).map_or(1.0, |&(_, factor)| factor)
    }
}
