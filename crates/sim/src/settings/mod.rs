//! What SMPI's `--cfg=KEY:VALUE` options and a platform's `<config>` choose.

mod keys;
mod model;
mod overhead;
#[cfg(test)]
mod tests;
mod values;

pub use keys::{Key, keys};
pub use model::NetworkModel;
pub use overhead::{Overhead, Overheads};

use crate::platform::{Host, LOOPBACK, Platform};
use keys::Effect;

/// Times are in seconds, and sizes in bytes of payload.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub network: NetworkModel,
    /// Events closer than this happen at once.
    pub precision: f64,
    /// A smaller detached message moves before its receive is posted.
    pub async_small_threshold: u64,
    /// The send of a smaller message completes at once.
    pub detached_threshold: u64,
    pub overheads: Overheads,
    /// What reading a clock costs.
    pub wtime: f64,
    pub test: f64,
    pub iprobe: f64,
    /// Whether each miss makes the next test or probe wait longer.
    pub grow_injected_times: bool,
    pub init: f64,
    pub simulate_computation: bool,
    /// The flop/s of the machine that runs the simulation.
    pub host_speed: f64,
    /// Shorter bursts of computation are free.
    pub cpu_threshold: f64,
    pub display_timing: bool,
    loopback_bandwidth: Option<f64>,
    loopback_latency: Option<f64>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not KEY:VALUE, as in --cfg=smpi/host-speed:1Gf")]
    NoValue(String),
    #[error("unknown setting {key:?}: {advice}")]
    Unknown { key: String, advice: String },
    #[error("{key} cannot be {value:?}: {cause}")]
    Value { key: String, value: String, cause: String },
    #[error("host {host}: {source}")]
    Host { host: String, source: Box<Error> },
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            network: NetworkModel::default(),
            precision: 1e-9,
            async_small_threshold: 0,
            detached_threshold: 65536,
            overheads: Overheads::default(),
            wtime: 1e-8,
            test: 1e-4,
            iprobe: 1e-4,
            grow_injected_times: true,
            init: 0.0,
            simulate_computation: true,
            host_speed: 20000.0,
            cpu_threshold: 1e-6,
            display_timing: false,
            loopback_bandwidth: None,
            loopback_latency: None,
        }
    }
}

impl Settings {
    /// Gives a warning if the key is SimGrid's but has no effect here.
    pub fn apply(&mut self, key: &str, value: &str) -> Result<Option<String>, Error> {
        let (key, value) = (key.trim(), value.trim());
        let ignored = |why: &str| Some(format!("{key}:{value} has no effect: {why}"));
        match keys::effect_of(key) {
            None => Err(Error::Unknown { key: key.into(), advice: keys::advice_for(key) }),
            Some(Effect::Unmodelled(unmodelled)) if unmodelled.holds_anyway(value) => Ok(None),
            Some(Effect::Unmodelled(unmodelled)) => Ok(ignored(unmodelled.why)),
            Some(Effect::Sets(known)) => match (known.set)(self, value) {
                Ok(()) => Ok(None),
                Err(values::Refusal::Unmodelled(why)) => Ok(ignored(why)),
                Err(values::Refusal::Invalid(cause)) => {
                    Err(Error::Value { key: key.into(), value: value.into(), cause })
                }
            },
        }
    }

    /// Applies what follows `--cfg=`: one `KEY:VALUE`, or several between blanks or commas. Gives the warnings.
    pub fn apply_option(&mut self, option: &str) -> Result<Vec<String>, Error> {
        let pairs: Vec<_> = option.split([' ', '\t', '\n', ',']).filter(|pair| !pair.is_empty()).collect();
        if pairs.is_empty() {
            return Err(Error::NoValue(option.into()));
        }
        let mut warnings = Vec::new();
        for pair in pairs {
            let (key, value) = pair.split_once(':').ok_or_else(|| Error::NoValue(pair.into()))?;
            warnings.extend(self.apply(key, value)?);
        }
        Ok(warnings)
    }

    /// Gives the platform what `network/loopback-bw` and `network/loopback-lat` ask for.
    pub fn adjust(&self, platform: &mut Platform) {
        let loopback = platform.link(LOOPBACK);
        let bandwidth = self.loopback_bandwidth.unwrap_or(loopback.bandwidth);
        let latency = self.loopback_latency.unwrap_or(loopback.latency);
        platform.set_loopback(bandwidth, latency);
    }

    /// The overheads of ranks on `host`, whose properties override the settings.
    pub fn overheads_of(&self, host: &Host) -> Result<Overheads, Error> {
        let mut own = Settings { overheads: self.overheads.clone(), ..Settings::default() };
        for (key, value) in host.props.iter().filter(|(key, _)| ["smpi/os", "smpi/ois", "smpi/or"].contains(&&**key)) {
            own.apply(key, value).map_err(|error| Error::Host { host: host.name.clone(), source: error.into() })?;
        }
        Ok(own.overheads)
    }
}
