//! Pixels to draw on.

use std::convert::Infallible;
use std::io;

use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::iso_8859_1::FONT_9X15;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Alignment, Baseline, Text, TextStyleBuilder};

pub type Colour = [u8; 3];

pub const INK: Colour = [222, 226, 232];
const PAPER: Colour = [18, 20, 26];

pub struct Canvas {
    width: usize,
    pixels: Vec<Colour>,
}

impl Canvas {
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, pixels: vec![PAPER; width * height] }
    }

    pub fn fill(&mut self, [x, y]: [usize; 2], [width, height]: [usize; 2], colour: Colour) {
        self.pixels.chunks_mut(self.width).skip(y).take(height).for_each(|row| row[x..x + width].fill(colour));
    }

    /// `y` is the middle of the letters.
    pub fn write(&mut self, [x, y]: [usize; 2], alignment: Alignment, [red, green, blue]: Colour, text: &str) {
        let (letters, place) =
            (MonoTextStyle::new(&FONT_9X15, Rgb888::new(red, green, blue)), Point::new(x as i32, y as i32));
        let layout = TextStyleBuilder::new().alignment(alignment).baseline(Baseline::Middle).build();
        let Ok(_) = Text::with_text_style(text, place, letters, layout).draw(self);
    }

    /// With a waterfall's [cells](super::cells), if they are given.
    pub fn to_png(&self, cells: Option<&[u8]>) -> io::Result<Vec<u8>> {
        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, self.size().width, self.size().height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        cells.into_iter().try_for_each(|cells| writer.write_chunk(super::cells::CHUNK, cells))?;
        writer.finish()?;
        Ok(png)
    }
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        Size::new(self.width as u32, (self.pixels.len() / self.width) as u32)
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        let bounds = self.bounding_box();
        for Pixel(point, colour) in pixels.into_iter().filter(|pixel| bounds.contains(pixel.0)) {
            self.pixels[point.y as usize * self.width + point.x as usize] = [colour.r(), colour.g(), colour.b()];
        }
        Ok(())
    }
}
