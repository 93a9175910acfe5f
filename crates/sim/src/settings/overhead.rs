//! The time that a rank spends in a send or a receive, apart from the network.

use super::values::{self, Parsed};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overheads {
    /// Before a detached blocking send, or a synchronous one.
    pub send: Overhead,
    /// Before every nonblocking send.
    pub isend: Overhead,
    /// After the receive of a detached message.
    pub receive: Overhead,
}

/// Piecewise linear in the payload.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overhead(Vec<(u64, f64, f64)>);

impl Overhead {
    /// Takes the last piece whose size the payload exceeds, or else the first.
    pub fn seconds(&self, payload: u64) -> f64 {
        let piece = self.0.iter().rfind(|&&(above, ..)| payload > above).or(self.0.first());
        piece.map_or(0.0, |&(_, fixed, per_byte)| fixed + per_byte * payload as f64)
    }

    pub fn is_zero(&self) -> bool {
        self.0.iter().all(|&(_, fixed, per_byte)| fixed == 0.0 && per_byte == 0.0)
    }

    /// Size, seconds and seconds per byte, by rising size.
    pub fn pieces(&self) -> &[(u64, f64, f64)] {
        &self.0
    }

    pub(super) fn parse(text: &str) -> Parsed<Overhead> {
        const SHAPE: &str = "ABOVE:SECONDS:SECONDS_PER_BYTE";
        let pieces = values::by_size(text, SHAPE, |costs| {
            match costs.split(':').map(values::seconds).collect::<Parsed<Vec<_>>>()?[..] {
                // SimGrid's own default is `0:0:0:0:0`.
                [fixed, per_byte, ref more @ ..] if more.iter().all(|&cost| cost == 0.0) => Ok((fixed, per_byte)),
                _ => values::invalid(format!("each piece is {SHAPE}")),
            }
        })?;
        Ok(Overhead(pieces.into_iter().map(|(above, (fixed, per_byte))| (above, fixed, per_byte)).collect()))
    }
}
