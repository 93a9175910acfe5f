//! How the members of a communicator find out whether they have made the same collective call.
//!
//! They sum one word, made so that the sum is zero if they agree. Only otherwise do they exchange the details, which
//! decide: `MPI_PACKED` and the bystanders of an intercommunicator also leave a remainder.

use std::fmt::Display;
use std::rc::Rc;

use tutti_coll::Meeting;
use tutti_engine::{Channel, Context, Engine, Failure, Outcome};

use super::fingerprint::{Fingerprint, HEADER};
use super::memory::Footprint;
use super::{Site, report};
use crate::comm::Comm;
use crate::group::sets;

const SALT: u64 = u64::from_be_bytes(*b"checking");
const CALL: &str = "call";
const LONGEST_TEXT: usize = 120;

/// What one rank has passed to a collective call.
#[derive(Default)]
pub struct Entry {
    /// Arguments that must be the same on all ranks that have them: a name, a hash of the value, and its text.
    terms: Vec<(String, u64, String)>,
    /// By rank, in the remote group if there is one.
    pub(super) sends: Vec<(usize, Rc<Fingerprint>)>,
    pub(super) receives: Vec<(usize, Rc<Fingerprint>)>,
    pub(super) footprint: Footprint,
}

/// One rank's part in comparing one call.
pub(super) struct Agreement {
    meeting: Meeting<'static, Rc<Channel>>,
    comm: Rc<Comm>,
    site: Site,
    entry: Entry,
    /// Places in the meeting, which both groups of an intercommunicator attend.
    me: usize,
    first_remote: usize,
    size: usize,
}

struct Dispute {
    partner: usize,
    headline: String,
    ours: String,
    theirs: String,
    advice: &'static str,
}

impl Entry {
    pub(super) fn term(&mut self, name: &str, value: impl Display) {
        let text = value.to_string();
        self.hashed_term(name, hash_of(text.bytes().map(u64::from)), text);
    }

    pub(super) fn hashed_term(&mut self, name: &str, hash: u64, mut text: String) {
        if text.len() > LONGEST_TEXT {
            text = text.chars().take(LONGEST_TEXT).chain("...".chars()).collect();
        }
        self.terms.push((name.to_owned(), hash, text));
    }
}

impl Agreement {
    /// Takes the call's place in the communicator's order.
    pub fn new(engine: &'static Engine, comm: Rc<Comm>, site: Site, mut entry: Entry) -> Self {
        entry.term(CALL, site.call.strip_suffix("_c").unwrap_or(site.call));
        entry.terms.rotate_right(1);
        let channel = channel(engine, &comm).clone();
        let (me, size) = (channel.rank(), channel.local().len());
        let first_remote = if comm.is_inter() && me == comm.rank() { comm.size() } else { 0 };
        Self { meeting: Meeting::new(engine, channel), comm, site, entry, me, first_remote, size }
    }

    pub async fn outcome(self) -> Outcome {
        self.settle().await.map_or_else(Outcome::failed, |()| Outcome::DONE)
    }

    /// Ends the job if the ranks disagree.
    pub async fn settle(self) -> Result<(), Box<Failure>> {
        let mut sum = [self.share()];
        self.meeting.allreduce(&mut sum, u64::wrapping_add).await?;
        if sum == [0] {
            return Ok(());
        }
        let dispute = self.first_dispute(&self.meeting.alltoallv(&self.statements()).await?);
        // Many ranks may see the same mistake, and one should tell of it.
        let mut pair = [dispute.as_ref().map_or(u64::MAX, |dispute| (self.me as u64) << 32 | dispute.partner as u64)];
        self.meeting.allreduce(&mut pair, u64::min).await?;
        if pair == [u64::MAX] {
            return Ok(());
        }
        let (teller, partner) = ((pair[0] >> 32) as usize, pair[0] as u32 as usize);
        let own_site = if self.me == partner { self.site.to_string() } else { String::new() };
        let sites = self.meeting.allgatherv(own_site.as_bytes()).await?;
        if let Some(Dispute { headline, ours, theirs, advice, .. }) = dispute.filter(|_| self.me == teller) {
            let lines = [(self.me, self.site.to_string(), ours), (partner, text_of(&sites[partner]), theirs)];
            let [ours, theirs] = lines.map(|(place, site, what)| format!("{}: {site}{what}", self.name_of(place)));
            report::fatal(&format!("{headline} on {}", self.comm), &format!("{ours}\n{theirs}\n{advice}"));
        }
        // The teller never comes, so the others stay here until the job ends.
        self.meeting.barrier().await
    }

    /// What is sent cancels what is received, and the first rank's terms cancel those of all others.
    fn share(&self) -> u64 {
        let terms = hash_of(self.entry.terms.iter().map(|(_, hash, _)| *hash));
        let mut share = terms.wrapping_mul(if self.me == 0 { 1u64.wrapping_sub(self.size as u64) } else { 1 });
        let edge = |from: usize, to: usize, blocks: &[&Fingerprint]| {
            let words = blocks.iter().flat_map(|block| [block.bytes as u64, block.hash]);
            if blocks.is_empty() { 0 } else { hash_of([from as u64, to as u64].into_iter().chain(words)) }
        };
        let (sends, receives) = (self.by_place(&self.entry.sends), self.by_place(&self.entry.receives));
        for place in 0..self.size {
            share = share.wrapping_add(edge(self.me, place, &sends[place]));
            share = share.wrapping_sub(edge(place, self.me, &receives[place]));
        }
        share
    }

    fn by_place<'a>(&self, edges: &'a [(usize, Rc<Fingerprint>)]) -> Vec<Vec<&'a Fingerprint>> {
        let mut places = vec![Vec::new(); self.size];
        edges.iter().for_each(|(rank, block)| places[self.first_remote + rank].push(&**block));
        places
    }

    /// For each place: the terms, one a line, a zero, and the fingerprints of what this rank sends there.
    fn statements(&self) -> Vec<Vec<u8>> {
        let terms: String =
            self.entry.terms.iter().map(|(name, hash, text)| format!("{name}\t{hash}\t{text}\n")).collect();
        let statement = |blocks: Vec<&Fingerprint>| {
            terms.bytes().chain([0]).chain(blocks.into_iter().flat_map(Fingerprint::encode)).collect()
        };
        self.by_place(&self.entry.sends).into_iter().map(statement).collect()
    }

    fn first_dispute(&self, statements: &[Vec<u8>]) -> Option<Dispute> {
        let parts = statements.iter().map(|statement| {
            let mut halves = statement.splitn(2, |&byte| byte == 0);
            (text_of(halves.next().unwrap_or_default()), halves.next().unwrap_or_default())
        });
        let (terms, blocks): (Vec<_>, Vec<_>) = parts.unzip();
        let receives = self.by_place(&self.entry.receives);
        let over_terms = self.entry.terms.iter().find_map(|own| {
            terms.iter().enumerate().find_map(|(partner, theirs)| self.dispute_over_term(own, partner, theirs))
        });
        over_terms
            .or_else(|| (0..self.size).find_map(|place| self.dispute_over_data(&receives[place], place, blocks[place])))
    }

    fn dispute_over_term(&self, own: &(String, u64, String), partner: usize, terms: &str) -> Option<Dispute> {
        let (name, hash, text) = own;
        let theirs = terms.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('\t')?.split_once('\t'))?;
        (theirs.0 != hash.to_string()).then(|| match name.as_str() {
            CALL => Dispute {
                partner,
                headline: "ranks call different collectives".into(),
                ours: String::new(),
                theirs: String::new(),
                advice: "All ranks of a communicator must make the same collective calls in the same order.",
            },
            _ => Dispute {
                partner,
                headline: format!("ranks disagree on the {name} of {}", self.site.call),
                ours: format!(" has {text}"),
                theirs: format!(" has {}", theirs.1),
                advice: "All ranks must pass the same.",
            },
        })
    }

    fn dispute_over_data(&self, expected: &[&Fingerprint], partner: usize, sent: &[u8]) -> Option<Dispute> {
        let (sent, nothing) =
            (sent.chunks(HEADER).filter_map(Fingerprint::decode).collect::<Vec<_>>(), Fingerprint::nothing());
        let pair =
            |index: usize| (expected.get(index).map_or(&nothing, |own| own), sent.get(index).unwrap_or(&nothing));
        let (own, theirs) = (0..expected.len().max(sent.len())).map(pair).find(|(own, theirs)| !own.matches(theirs))?;
        let (what, advice) = match own.bytes == theirs.bytes {
            true => ("types", own.advice(theirs)),
            false => ("size", "In a collective, a rank must expect exactly as much as it is sent."),
        };
        Some(Dispute {
            partner,
            headline: format!("ranks disagree on the {what} of the data of {}", self.site.call),
            ours: format!(" expects {} from {}", own.text, self.name_of(partner)),
            theirs: format!(" sends it {}", theirs.text),
            advice,
        })
    }

    fn name_of(&self, place: usize) -> String {
        match place.checked_sub(self.first_remote).filter(|&rank| rank < self.comm.remote_size()) {
            Some(rank) if self.comm.is_inter() => format!("remote rank {rank}"),
            _ => format!("rank {}", place - (self.me - self.comm.rank())),
        }
    }
}

/// A channel of its own, so that a mismatch cannot mix the comparison up with the collectives.
pub(crate) fn channel<'a>(engine: &Engine, comm: &'a Comm) -> &'a Rc<Channel> {
    comm.check_channel.get_or_init(|| Rc::new(channel_of(engine, comm.channel())))
}

fn channel_of(engine: &Engine, of: &Channel) -> Channel {
    let (context, local, remote) = (of.context().derive(SALT), of.local(), of.remote());
    match of.is_inter() {
        false => Channel::intra(context, local.clone(), of.rank()),
        true if engine.address(local.peer(0)) < engine.address(remote.peer(0)) => {
            Channel::intra(context, sets::union(local, remote), of.rank())
        }
        true => Channel::intra(context, sets::union(remote, local), remote.len() + of.rank()),
    }
}

fn hash_of(words: impl Iterator<Item = u64>) -> u64 {
    words.fold(Context(SALT), Context::derive).0
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
