//! Where the server listens, and who may see users' data there.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

/// A bare port means loopback.
pub fn parse_address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.trim_start_matches(':').parse() {
        return Ok(SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port));
    }
    let found = text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    found.ok_or_else(|| "give a port, such as 9464, or an address and a port, such as 0.0.0.0:9464".into())
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

/// The host counts too, since a web site can point a name of its own at a browser's loopback.
pub(super) fn may_see_data(client: IpAddr, host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    let address = name.strip_circumfix('[', ']').unwrap_or(name);
    is_loopback(client) && (name.eq_ignore_ascii_case("localhost") || address.parse().is_ok_and(is_loopback))
}
