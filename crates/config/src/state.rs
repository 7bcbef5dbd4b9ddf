//! Where a configuration's daemon keeps what belongs beside no recording.

use std::path::{Path, PathBuf};

use ozyd_outputs::file::{STATE_FOLDER, resolve};

/// The packaged service's configuration folder, and the state directory that systemd gives it.
const SERVICE_FOLDERS: [&str; 2] = ["/etc/ozyd", "/var/lib/ozyd"];

/// `folder` is the configuration's. Under systemd, that is not for writing.
pub(crate) fn folder(folder: &Path) -> PathBuf {
    std::env::var_os("STATE_DIRECTORY").map_or(folder.into(), PathBuf::from).join(STATE_FOLDER)
}

/// Each configuration has a store of its own, so that one's `keep` never removes another's spots.
pub(crate) fn store(configuration: &Path) -> PathBuf {
    folder(configuration.parent().unwrap_or(configuration)).join(store_name(configuration))
}

/// Another of the configuration's own files, beside its store.
pub(crate) fn file(configuration: &Path, extension: &str) -> PathBuf {
    store(configuration).with_extension(extension)
}

fn store_name(configuration: &Path) -> PathBuf {
    Path::new(configuration.file_name().unwrap_or_default()).with_extension("sqlite")
}

/// The store of spots that a daemon with this configuration has, for a reader that systemd has not started.
pub fn find_store(configuration: &Path) -> PathBuf {
    let folder = configuration.parent().unwrap_or(configuration);
    let services = Path::new(SERVICE_FOLDERS[1]).join(STATE_FOLDER).join(store_name(configuration));
    let is_services = resolve(&folder.join(".")) == Path::new(SERVICE_FOLDERS[0]) && services.exists();
    if is_services { services } else { store(configuration) }
}
