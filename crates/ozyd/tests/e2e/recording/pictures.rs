//! A waterfall is a recording like any other.

use super::tone_from;
use crate::support::{Folder, eventually};

fn spectrum(seconds: f64, keys: &str) -> Folder {
    tone_from("12:00:00", seconds, &format!("[spectrum.s]\nbins = 64\noutput = {{ type = 'file', {keys} }}"))
}

/// The file must be whole.
fn pixels(png: Vec<u8>) -> Vec<u8> {
    let mut png = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
    let mut pixels = vec![0; png.output_buffer_size().unwrap()];
    png.next_frame(&mut pixels).unwrap();
    pixels
}

#[test]
fn a_picture_is_kept_current_and_outlasts_sigkill() {
    let folder = spectrum(60.0, "path = 'out/night.png'");
    let mut daemon = folder.run();
    daemon.wait_for("spectrum.s: writing");
    let first = pixels(folder.read("out/night.png"));
    eventually("more rows", || (pixels(folder.read("out/night.png")) != first).then_some(()));
    daemon.stop("KILL");
    assert!(pixels(folder.read("out/night.png")) != first);
    assert_eq!(folder.names("out"), ["night.png"]);
}

#[test]
fn a_picture_that_cannot_be_written_says_so_at_once() {
    for keys in ["path = 'in.cf32/night.png'", "path = 'night.png', min_free = '900 PB'"] {
        let folder = spectrum(120.0, keys);
        folder.run().wait_for("recording is paused");
        folder.ozyd("process ozyd.toml", 1);
    }
}

#[test]
fn pictures_take_every_keep_and_then() {
    let keys = "path = 'out/%S.png', every = 2, keep = '3 s', then = ['cp', '{path}', '.'], workdir = 'copies'";
    let folder = spectrum(10.0, keys);
    folder.ozyd("process ozyd.toml", 0);
    assert_eq!(folder.names("out"), ["06.png", "08.png"]);
    assert!(folder.names("copies").len() >= 4);
    assert!(pixels(folder.read("copies/06.png")) == pixels(folder.read("out/06.png")));
}
