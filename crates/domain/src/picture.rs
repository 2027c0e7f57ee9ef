//! The two sides of a snapshot image that changed, for whoever is asked to approve it.

use serde::{Deserialize, Serialize};

use crate::text::take_room;
use crate::words::words;

/// One fits a gRPC message.
const MAX_BYTES: usize = 3 << 20;
const MAX_BYTES_A_REVIEW: usize = 32 << 20;

words!(PictureSide {
    #[default]
    Before,
    After
});

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Picture {
    /// That of its difference.
    pub key: String,
    pub side: PictureSide,
    pub data: Vec<u8>,
}

impl Picture {
    /// Only formats in which a browser runs nothing have one.
    pub fn media_type(&self) -> Option<&'static str> {
        match self.data[..] {
            [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
            [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
            _ => None,
        }
    }
}

/// Those that a review keeps. It takes no more from `pictures` once it is full.
pub fn kept(pictures: impl IntoIterator<Item = Picture>) -> Vec<Picture> {
    let mut room = MAX_BYTES_A_REVIEW;
    let showable =
        pictures.into_iter().filter(|picture| picture.media_type().is_some() && picture.data.len() <= MAX_BYTES);
    showable.take_while(|picture| take_room(&mut room, picture.data.len())).collect()
}
