//! Compares snapshot images by pixel.

use std::io::Cursor;

use image::codecs::png::PngDecoder;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbaImage};

use crate::{Note, Side, Versions, text};

/// Enough for a screenshot of a long page. Decoded, such an image takes 160 MB.
const MAX_MEGAPIXELS: u64 = 40;
const MAX_DECODER_BYTES: u64 = 64 << 20;

/// Compares PNG or JPEG images at 8 bits a channel. `tolerance` is the share of pixels, from 0 to 1, that may differ.
///
/// A message ends in a digest of the new pixels, so that approving one picture does not approve the next.
pub fn compare_images(file: &Versions, tolerance: f64) -> Option<Note> {
    if file.before == file.after {
        return None;
    }
    match describe_change(file, tolerance) {
        Ok(change) => change.map(|message| Note::broken(&file.path, message)),
        Err(unreadable) => Some(unreadable),
    }
}

fn describe_change(file: &Versions, tolerance: f64) -> Result<Option<String>, Note> {
    let load = |side| {
        let pixels = file.bytes_on(side).map(decode).transpose();
        pixels.map_err(|cause| Note::unreadable(&file.path, side, &cause))
    };
    let Some(after) = load(Side::After)? else {
        return Ok(Some("The image was deleted.".to_owned()));
    };
    let size = |image: &RgbaImage| format!("{}×{}", image.width(), image.height());
    let change = match load(Side::Before)? {
        None => Some(format!("The image is new, at {} pixels", size(&after))),
        Some(before) if before.dimensions() != after.dimensions() => {
            Some(format!("The image was resized from {} to {} pixels", size(&before), size(&after)))
        }
        Some(before) => describe_pixels(&before, &after, tolerance),
    };
    Ok(change.map(|change| format!("{change} (picture {}).", text::digest(after.as_raw()))))
}

fn describe_pixels(before: &RgbaImage, after: &RgbaImage, tolerance: f64) -> Option<String> {
    let total = after.pixels().len();
    let differing = before.pixels().zip(after.pixels()).filter(|(old, new)| old != new).count();
    let share = differing as f64 / total as f64;
    if differing == 0 || share <= tolerance {
        return None;
    }
    let percent = if share < 0.0001 { "under 0.01".to_owned() } else { format!("{:.2}", share * 100.0) };
    Some(format!("The image differs in {differing} of {total} pixels, or {percent}%"))
}

fn decode(bytes: &[u8]) -> Result<RgbaImage, String> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODER_BYTES);
    match image::guess_format(bytes) {
        Ok(ImageFormat::Png) => {
            let decoder = PngDecoder::with_limits(Cursor::new(bytes), limits).map_err(cause)?;
            if decoder.is_apng().map_err(cause)? {
                return Err("it is animated, and only still images are compared".to_owned());
            }
            visible_pixels(decoder)
        }
        Ok(ImageFormat::Jpeg) => {
            let mut reader = ImageReader::with_format(Cursor::new(bytes), ImageFormat::Jpeg);
            reader.limits(limits);
            visible_pixels(reader.into_decoder().map_err(cause)?)
        }
        _ if bytes.starts_with(b"version https://git-lfs") => Err("it is a Git LFS pointer, not the image".to_owned()),
        _ => Err("it is neither a PNG nor a JPEG image".to_owned()),
    }
}

fn visible_pixels(mut decoder: impl ImageDecoder) -> Result<RgbaImage, String> {
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_MEGAPIXELS * 1_000_000 {
        return Err(format!("it has more than {MAX_MEGAPIXELS} million pixels"));
    }
    let orientation = decoder.orientation().map_err(cause)?;
    let mut image = DynamicImage::from(DynamicImage::from_decoder(decoder).map_err(cause)?.into_rgba8());
    image.apply_orientation(orientation);
    let mut image = image.into_rgba8();
    // Optimizers rewrite the colour of pixels that cannot be seen.
    image.pixels_mut().filter(|pixel| pixel[3] == 0).for_each(|pixel| pixel.0 = [0; 4]);
    Ok(image)
}

fn cause(error: ImageError) -> String {
    match error {
        ImageError::Limits(_) => "it needs too much memory to decode",
        ImageError::Unsupported(_) => "it uses a variant of its format that is not supported",
        _ => "the image is damaged or cut short",
    }
    .to_owned()
}
