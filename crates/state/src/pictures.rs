//! A review's pictures. They are stored as the image files that they are.

use reviewfleet_backend::Write;
use reviewfleet_review::Result;
use reviewfleet_review::picture::{Picture, PictureSide};

use crate::codec::{self, Txn};
use crate::{ReviewRef, State, keys};

impl State {
    pub(crate) async fn store_pictures(&self, at: &ReviewRef, pictures: &[Picture]) -> Result<()> {
        for Picture { key, side, data } in pictures {
            let write = Write::Put(keys::picture(at, key, *side), codec::encode_bytes(data));
            self.applies(Txn::new().write(write)).await?;
        }
        Ok(())
    }

    pub async fn picture(&self, at: &ReviewRef, key: &str, side: PictureSide) -> Result<Option<Vec<u8>>> {
        let stored = self.get(&[keys::picture(at, key, side)]).await?.pop().flatten();
        stored.map(|bytes| codec::decode_bytes(&bytes).map(<[u8]>::to_vec)).transpose()
    }
}
