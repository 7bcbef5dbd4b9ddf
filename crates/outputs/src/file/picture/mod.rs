//! A spectrum as a waterfall in a PNG file, which is drawn when the stream ends.

mod axes;
mod canvas;
mod waterfall;

use std::io::{self, Write};

use tracing::{error, info, warn};
use waterfall::Waterfall;

use super::create::{create, naming};
use super::{Contents, Policy, Settings};
use crate::consumer::Consumer;
use crate::{Stream, Subscription, Task, frame};

pub fn task(stream: &Stream, settings: &Settings, policy: Policy, subscription: Subscription) -> Task {
    let (owner, template, if_exists) = (stream.to_string(), settings.path.clone(), policy.if_exists);
    let (counters, live) = (policy.supervisor.register(&owner, Consumer::File), policy.when_full.is_live());
    Box::pin(async move {
        let (mut frames, mut waterfall) = (Vec::new(), None);
        while subscription.next(&mut frames).await {
            for (frame, _) in frame::split(&frames) {
                waterfall.get_or_insert_with(|| Waterfall::new(frame.header)).add(&frame);
            }
        }
        let Some(waterfall) = waterfall else {
            warn!("{owner}: there was no row to draw");
            return Ok(());
        };
        let name = owner.clone();
        let save = move || -> io::Result<()> {
            let (png, path) = (axes::draw(&owner, &waterfall).to_png()?, template.at(waterfall.first.utc));
            let (mut file, path) = create(&path, Contents::Png, if_exists).map_err(|error| naming(&path, error))?;
            file.write_all(&png).map_err(|error| naming(&path, error))?;
            info!("{owner}: drew {}", path.display());
            let mut counts = counters.lock();
            (counts.files, counts.bytes) = (1, png.len() as u64);
            Ok(())
        };
        // A reload can end this stream alone, and its failure must not end the others.
        match tokio::task::spawn_blocking(save).await? {
            Err(error) if live => error!("{name}: {error}"),
            saved => saved?,
        }
        Ok(())
    })
}
