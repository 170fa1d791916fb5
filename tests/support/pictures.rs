//! Screenshots of made-up noise, which no compression shrinks.

use std::io::Write;

/// A valid PNG of about `3 * width * height` bytes.
pub fn png(seed: u64, width: u32, height: u32) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut pixels = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::none());
    let mut row = vec![0; 1 + 3 * width as usize];
    for _ in 0..height {
        random.fill(&mut row[1..]);
        pixels.write_all(&row).unwrap();
    }
    let header = [&width.to_be_bytes()[..], &height.to_be_bytes(), &[8, 2, 0, 0, 0]].concat();
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    for (name, data) in [(b"IHDR", header), (b"IDAT", pixels.finish().unwrap()), (b"IEND", Vec::new())] {
        let chunk = [&name[..], &data].concat();
        file.extend((data.len() as u32).to_be_bytes());
        file.extend(&chunk);
        file.extend(crc32fast::hash(&chunk).to_be_bytes());
    }
    file
}
