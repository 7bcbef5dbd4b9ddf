//! Files that hold more than samples and that ozyd cannot read. Played as bare samples, they would be noise.

/// Where a signature stands, its bytes, and what it marks. Each is too long for samples to spell by chance.
const SIGNATURES: [(usize, &[u8], &str); 18] = [
    (0, b"\x1f\x8b\x08", "compressed with gzip"),
    (0, b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (0, b"\xfd7zXZ\0", "compressed with xz"),
    (4, b"1AY&SY", "compressed with bzip2"),
    (0, b"\x04\x22\x4d\x18", "compressed with lz4"),
    (0, b"PK\x03\x04", "a zip archive"),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
    (0, b"Rar!\x1a\x07", "a RAR archive"),
    (0, b"ZIQ_", "in SatDump's ZIQ format"),
    (0, b"ZIQ2", "in SatDump's ZIQ2 format"),
    (0, b"OggS", "Ogg audio"),
    (0, b"wvpk", "WavPack audio"),
    (0, b"ID3\x03", "MP3 audio"),
    (0, b"ID3\x04", "MP3 audio"),
    (4, b"ftyp", "MP4 audio"),
    (0, b"\x1a\x45\xdf\xa3", "WebM or Matroska audio"),
    (8, b"AIFF", "AIFF audio"),
    (0, b"riff\x2e\x91\xcf\x11", "a Wave64 file"),
];
/// These may start with no more than a few set bits, as samples often do.
const EXTENSIONS: [(&str, &str); 2] = [("mp3", "MP3 audio"), ("aac", "AAC audio")];

/// What such a file is, in words that follow "it is".
pub fn foreign_kind(head: &[u8], extension: &str) -> Option<&'static str> {
    let signed = SIGNATURES.iter().find(|(at, bytes, _)| head.get(*at..).is_some_and(|rest| rest.starts_with(bytes)));
    let named = || EXTENSIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension));
    signed.map(|&(.., kind)| kind).or_else(|| named().map(|&(_, kind)| kind))
}
