//! The collectives on slices that the library uses itself.

use tutti_coll::Meeting;

use crate::world::{Rank, World, between_groups, tight};

async fn check(me: &Rank) {
    let (meeting, ranks) = (Meeting::new(me.engine, &me.channel), || 0..me.remote_size);
    assert!(meeting.barrier().await.is_ok());
    assert_eq!(meeting.allgather(&[me.rank]).await.ok(), Some(ranks().collect()));
    let lists = ranks().map(|rank| vec![7u8; rank]).collect();
    assert_eq!(meeting.allgatherv(&vec![7u8; me.rank]).await.ok(), Some(lists));
    let outgoing: Vec<_> = ranks().map(|to| vec![me.rank; to]).collect();
    assert_eq!(meeting.alltoallv(&outgoing).await.ok(), Some(ranks().map(|from| vec![from; me.rank]).collect()));

    let (mut highest, mut told) = ([me.rank as u32], [me.rank]);
    assert!(meeting.allreduce(&mut highest, u32::max).await.is_ok());
    assert!(meeting.bcast(&mut told, me.size - 1).await.is_ok());
    assert_eq!((highest, told), ([me.remote_size as u32 - 1], [me.size - 1]));

    let own_group = Meeting::new(me.engine, &me.channel).local();
    assert_eq!(own_group.allgather(&[me.rank]).await.ok(), Some((0..me.size).collect()));
}

#[test]
fn within_a_group() {
    let world = World::new(9);
    (1..=9).for_each(|size| world.intra(size, &tight(), check));
}

#[test]
fn between_two_groups() {
    between_groups(check);
}
