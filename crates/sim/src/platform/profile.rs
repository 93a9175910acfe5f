//! A value that changes with time: `time value` lines, which may repeat.

use std::sync::Arc;

use super::Error;
use super::error::mistake;

#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    /// Times and values, in order of time, and at least one.
    events: Arc<[(f64, f64)]>,
    period: Option<f64>,
}

impl Profile {
    /// `None` until the first event, while the resource still has its declared value.
    pub fn value_at(&self, time: f64) -> Option<f64> {
        let last = self.events_until(time).checked_sub(1)?;
        Some(self.event(last)?.1)
    }

    /// The first event that is later than `after`.
    pub fn next_change(&self, after: f64) -> Option<f64> {
        let (time, _) = self.event(self.events_until(after))?;
        (time > after).then_some(time)
    }

    /// The first time from `now` on at which the value is 0.
    pub(super) fn next_zero(&self, now: f64) -> Option<f64> {
        let current = self.events_until(now).saturating_sub(1);
        let mut round = (current..).map_while(|number| self.event(number)).take(self.events.len());
        round.find(|event| event.1 == 0.0).map(|event| event.0.max(now))
    }

    /// The time from which the value is 0 for good.
    pub(super) fn lasting_zero(&self) -> Option<f64> {
        let zeros = self.events.iter().rev().take_while(|event| event.1 == 0.0).count();
        let first = self.events.get(self.events.len() - zeros)?;
        (self.period.is_none() || zeros == self.events.len()).then_some(first.0)
    }

    /// How long after `now` the profile, which is 1 before its first event, has summed to `area`.
    pub(super) fn time_to_cover(&self, now: f64, mut area: f64) -> f64 {
        let mut time = now;
        if let Some(period) = self.period.filter(|_| now >= self.events[0].0) {
            let ends = self.events[1..].iter().map(|event| event.0);
            let spans = self.events.iter().zip(ends.chain([self.events[0].0 + period]));
            let each: f64 = spans.map(|(&(start, value), end)| (end - start) * value).sum();
            if each == 0.0 && area > 0.0 {
                return f64::INFINITY;
            }
            let whole = ((area / each).floor() - 1.0).max(0.0);
            time += whole * period;
            area -= whole * each;
        }
        while area > 0.0 {
            let value = self.value_at(time).unwrap_or(1.0);
            match self.next_change(time) {
                Some(next) if (next - time) * value < area => {
                    area -= (next - time) * value;
                    if time < self.events[0].0 {
                        return next - now + self.time_to_cover(next, area);
                    }
                    time = next;
                }
                _ => return time - now + area / value,
            }
        }
        time - now
    }

    /// Events are numbered on through the repeats. Both queries take their times from here, so
    /// that rounding cannot put the value at a change before that change.
    fn event(&self, number: u64) -> Option<(f64, f64)> {
        let count = self.events.len() as u64;
        let (time, value) = self.events[(number % count) as usize];
        match number / count {
            0 => Some((time, value)),
            round => Some((time + round as f64 * self.period?, value)),
        }
    }

    fn events_until(&self, time: f64) -> u64 {
        let rounds = self.period.map_or(1, |period| ((time / period) as u64).saturating_add(2));
        let (mut low, mut high) = (0, rounds.saturating_mul(self.events.len() as u64));
        while low < high {
            let middle = low + (high - low) / 2;
            match self.event(middle) {
                Some((at, _)) if at <= time => low = middle + 1,
                _ => high = middle,
            }
        }
        low
    }

    pub(super) fn parse(text: &str, period: Option<f64>) -> Result<Self, Error> {
        let mut draft = Draft { events: Vec::new(), period, pause: None };
        for (index, line) in text.lines().enumerate() {
            draft.take(line).map_err(|error| error.at_line(|| index + 1))?;
        }
        let Some(&(last, _)) = draft.events.last() else {
            return Err(mistake!("the profile is empty").advise("Write lines of \"time value\"."));
        };
        let period = match (draft.period, draft.pause) {
            (Some(_), Some(_)) => return Err(mistake!("a profile takes PERIODICITY or LOOPAFTER, not both")),
            (period, pause) => period.or(pause.map(|pause| last + pause)),
        };
        match period {
            Some(period) if period < last => {
                Err(mistake!("the profile repeats every {period} s, but has an event at {last} s"))
            }
            Some(period) if period < 1e-9 => Err(mistake!("the profile repeats in less than 1 ns")),
            _ => Ok(Self { events: draft.events.into(), period }),
        }
    }
}

struct Draft {
    events: Vec<(f64, f64)>,
    period: Option<f64>,
    pause: Option<f64>,
}

impl Draft {
    fn take(&mut self, line: &str) -> Result<(), Error> {
        let line = line.split(['#', '%']).next().unwrap_or_default().to_ascii_uppercase();
        match *line.split_whitespace().collect::<Vec<_>>() {
            [] => {}
            ["LOOPAFTER", pause] => self.pause = Some(number(pause)?),
            ["PERIODICITY", period] => self.period = Some(number(period)?),
            ["STOCHASTIC", ..] => {
                let error = mistake!("stochastic profiles are not supported");
                return Err(error.advise("Draw the values beforehand, as lines of \"time value\"."));
            }
            [time, value] => {
                let time = number(time).map_err(|e| e.suggest(time, ["LOOPAFTER", "PERIODICITY"]))?;
                if let Some((before, _)) = self.events.last().filter(|event| event.0 > time) {
                    return Err(mistake!("time {time} follows {before}").advise("Sort the lines by time."));
                }
                self.events.push((time, number(value)?));
            }
            _ => return Err(mistake!("expected \"time value\", \"LOOPAFTER seconds\" or \"PERIODICITY seconds\"")),
        }
        Ok(())
    }
}

fn number(word: &str) -> Result<f64, Error> {
    let value = word.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
    value.ok_or_else(|| mistake!("\"{word}\" is not a number of zero or more"))
}
