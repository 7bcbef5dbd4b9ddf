//! Behind real nginx, with TLS and under a sub-path, configured as `docs/clients.md` says.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use super::Server;
use crate::support::{Daemon, eventually, free_address, text, uninterrupted};

const MANUAL: &str = include_str!("../../../../../docs/clients.md");

#[test]
#[ignore = "needs nginx, openssl and curl"]
fn streams_and_the_websocket_pass_through_nginx() {
    let port = free_address().port();
    let site = format!("radio.example:{port}");
    let keys = "trusted_proxies = ['127.0.0.1']\nallow = ['127.0.0.1']";
    let server = Server::start(&format!("public_url = 'https://{site}/radio/'\n{keys}"));
    let program = |line: &str| {
        let mut command = Command::new(line.split(' ').next().unwrap());
        command.args(line.split(' ').skip(1)).current_dir(server.folder.path(""));
        command
    };
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem";
    let made = program(&format!("openssl req -x509 {key} -out cert.pem -subj /CN=radio.example")).output().unwrap();
    assert!(made.status.success());

    let location = MANUAL.split("```nginx").nth(1).unwrap().split("```").next().unwrap();
    let location = location.replace("127.0.0.1:7373", &server.address);
    let folders =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path temp;")).concat();
    let tls = format!("listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;");
    let http = format!("http {{ access_log off; {folders} server {{ {tls} {location} }} }}");
    server.folder.write("nginx.conf", format!("daemon off; master_process off; pid nginx.pid; events {{}} {http}"));
    let _nginx = Daemon::spawn(program("/usr/sbin/nginx -e stderr -c nginx.conf -p").arg(server.folder.path("")));
    eventually("nginx to listen", || TcpStream::connect(("127.0.0.1", port)).ok());

    let curl = |options: &str, path: &str| {
        let trust = format!("--noproxy * --cacert cert.pem --resolve {site}:127.0.0.1 --max-time 20");
        program(&format!("curl {options} {trust} https://{site}/radio/{path}"))
    };
    let answer = |options: &str| text(&curl(options, "api/status").output().unwrap().stdout);
    assert!(answer(&format!("-s -H Origin:https://{site}")).contains("\"state\":\"running\""));
    assert!(answer("-s -H Origin:https://other.example").contains("may not use"));
    assert!(answer("-s --interface 127.0.0.2 -H X-Forwarded-For:127.0.0.1").contains("127.0.0.2 is not in"));

    // So slow a stream would not fill nginx's buffer before curl gives up.
    let trickle = "api/stream?frequency=7100000&mode=view&span=96000&pixels=16&interval=0.5";
    let mut listener = curl("-sN", trickle).stdout(Stdio::piped()).spawn().unwrap();
    listener.stdout.take().unwrap().read_exact(&mut [0; 32]).unwrap();
    assert_eq!(listener.try_wait().unwrap(), None);
    listener.wait().unwrap();

    let mut tunnel = program(&format!("openssl s_client -quiet -CAfile cert.pem -connect 127.0.0.1:{port}"));
    let mut tunnel = tunnel.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let pipes = Pipes(tunnel.stdout.take().unwrap(), tunnel.stdin.take().unwrap());
    let (mut socket, _) = tungstenite::client(format!("ws://{site}/radio/api/socket"), pipes).ok().unwrap();
    socket.send(r#"{"command": "tune", "id": 1, "frequency": 7100000, "mode": "usb"}"#.into()).unwrap();
    assert!(uninterrupted(|| socket.read()).unwrap().to_text().unwrap().contains("tuned"));
    assert!(uninterrupted(|| socket.read()).unwrap().into_data().starts_with(b"OZYD"));
    tunnel.kill().unwrap();
    tunnel.wait().unwrap();
}

struct Pipes<R, W>(R, W);

impl<R: Read, W> Read for Pipes<R, W> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer)
    }
}

impl<R, W: Write> Write for Pipes<R, W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.1.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.1.flush()
    }
}
