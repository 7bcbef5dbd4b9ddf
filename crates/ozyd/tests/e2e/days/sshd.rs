//! OpenSSH's server, for one station's key.

use std::process::Command;

use crate::support::{Daemon, Folder, free_address, output_of};

pub struct Sshd {
    pub port: u16,
    /// The station's id must be a user here.
    pub user: String,
}

impl Sshd {
    /// Makes the station's key as `my key%` in `folder`, and `server` there for what arrives. It does not run yet.
    pub fn prepare(folder: &Folder) -> Self {
        for key in ["my key%", "host_key"] {
            output_of(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(folder.path(key)));
        }
        folder.write("authorized", folder.read("my key%.pub"));
        std::fs::create_dir(folder.path("server")).unwrap();
        let port = free_address().port();
        let [host_key, authorized, home] =
            ["host_key", "authorized", "server"].map(|it| folder.path(it).display().to_string());
        let settings = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {host_key}\nAuthorizedKeysFile {authorized}\nStrictModes no\n\
             PidFile none\nAuthenticationMethods publickey\nSubsystem sftp internal-sftp -d {home}\n"
        );
        folder.write("sshd_config", settings);
        Self { port, user: output_of(Command::new("id").arg("-un")).trim().into() }
    }

    /// For a `grape` output.
    pub fn keys(&self) -> String {
        format!("station_id = '{}', instrument_id = 456, key = 'my key%', to = '127.0.0.1:{}'", self.user, self.port)
    }

    pub fn start(&self, folder: &Folder) -> Daemon {
        // As root it wants this folder, which its service would have made.
        std::fs::create_dir_all("/run/sshd").ok();
        let sshd =
            Daemon::spawn(Command::new("/usr/sbin/sshd").args(["-D", "-e", "-f"]).arg(folder.path("sshd_config")));
        sshd.wait_for("Server listening");
        sshd
    }
}
