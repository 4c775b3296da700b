//! One client's socket, as messages. pgwire encodes and decodes them; sizes and waits are bounded here.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use bytes::{BufMut, BytesMut};
use openssl::ssl::{SslAcceptor, SslStream};
use pgwire::messages::data::{DataRow, FieldDescription, RowDescription};
use pgwire::messages::response::{CommandComplete, ErrorResponse};
use pgwire::messages::{DecodeContext, Message, PgWireFrontendMessage};

use super::fault::{Answer, Fault};
use super::limits::{MAX_LOGIN_PACKET_BYTES, MAX_PACKET_BYTES, Permit, Quota};

const BUFFER_BYTES: usize = 64 << 10;

/// A socket that gives up at `deadline`, however slowly its bytes trickle in.
struct Socket {
    stream: TcpStream,
    deadline: Option<Instant>,
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(deadline) = self.deadline {
            let left = deadline.checked_duration_since(Instant::now()).filter(|left| !left.is_zero());
            self.stream.set_read_timeout(Some(left.ok_or(io::ErrorKind::TimedOut)?))?;
        }
        self.stream.read(buffer)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Transport {
    Plain(Socket),
    Tls(Box<SslStream<Socket>>),
}

trait Duplex: Read + Write {}
impl<T: Read + Write> Duplex for T {}

pub(super) struct Wire {
    transport: Transport,
    pub context: DecodeContext,
    incoming: BytesMut,
    outgoing: BytesMut,
    row: DataRow,
    large_packets: Quota,
    /// For the last packet, if it was a large one.
    permit: Option<Permit>,
}

impl Wire {
    pub(super) fn new(stream: TcpStream, login_time: Duration, large_packets: Quota) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(login_time))?;
        socket2::SockRef::from(&stream)
            .set_tcp_keepalive(&socket2::TcpKeepalive::new().with_time(Duration::from_secs(60)))?;
        let transport = Transport::Plain(Socket { stream, deadline: Some(Instant::now() + login_time) });
        let (incoming, outgoing, row) = (BytesMut::new(), BytesMut::new(), DataRow::new(BytesMut::new(), 0));
        Ok(Self { transport, context: DecodeContext::default(), incoming, outgoing, row, large_packets, permit: None })
    }

    fn socket(&mut self) -> &mut Socket {
        match &mut self.transport {
            Transport::Plain(socket) => socket,
            Transport::Tls(stream) => stream.get_mut(),
        }
    }

    pub(super) fn is_encrypted(&self) -> bool {
        matches!(self.transport, Transport::Tls(_))
    }

    pub(super) fn start_tls(&mut self, acceptor: &SslAcceptor) -> Answer<()> {
        // Bytes sent ahead of the handshake would pass for encrypted ones.
        if !self.incoming.is_empty() || self.is_encrypted() {
            return Err(Fault::protocol("data came before the TLS handshake"));
        }
        let socket = Socket { stream: self.socket().stream.try_clone()?, deadline: self.socket().deadline };
        let stream = acceptor.accept(socket).map_err(|_| Fault::protocol("the TLS handshake failed"))?;
        self.transport = Transport::Tls(stream.into());
        Ok(())
    }

    pub(super) fn end_login(&mut self, idle_timeout: Duration) -> io::Result<()> {
        self.context.authentication_in_progress = false;
        let socket = self.socket();
        socket.deadline = None;
        socket.stream.set_read_timeout(Some(idle_timeout))?;
        socket.stream.set_write_timeout(Some(idle_timeout))
    }

    /// `None` once the client has closed the connection.
    pub(super) fn receive(&mut self) -> Answer<Option<PgWireFrontendMessage>> {
        if self.permit.take().is_some() {
            self.incoming = BytesMut::from(&self.incoming[..]);
        }
        loop {
            self.check_length()?;
            if let Some(message) = PgWireFrontendMessage::decode(&mut self.incoming, &self.context)? {
                return Ok(Some(message));
            }
            self.flush()?;
            let filled = self.incoming.len();
            self.incoming.resize(filled + BUFFER_BYTES, 0);
            let count = stream(&mut self.transport).read(&mut self.incoming[filled..])?;
            self.incoming.truncate(filled + count);
            if count == 0 {
                return Ok(None);
            }
        }
    }

    /// Judges a packet by its header, before its body takes any memory.
    fn check_length(&mut self) -> Answer<()> {
        let start = usize::from(!self.context.awaiting_frontend_startup);
        let Some(length) = self.incoming.get(start..).and_then(|header| header.first_chunk()) else {
            return Ok(());
        };
        let length = u32::from_be_bytes(*length) as usize;
        let most = if self.socket().deadline.is_some() { MAX_LOGIN_PACKET_BYTES } else { MAX_PACKET_BYTES };
        if length > most {
            return Err(Fault::protocol(format!("a packet of {length} bytes is past the limit of {most}")));
        }
        if length > 16 * BUFFER_BYTES && self.permit.is_none() {
            self.permit = Some(self.large_packets.take(length).map_err(Fault::fatal)?);
            self.incoming.reserve(length + BUFFER_BYTES);
        }
        Ok(())
    }

    pub(super) fn send(&mut self, message: &impl Message) -> Answer<()> {
        message.encode(&mut self.outgoing)?;
        self.flush_if_full()
    }

    fn flush_if_full(&mut self) -> Answer<()> {
        if self.outgoing.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    pub(super) fn flush(&mut self) -> Answer<()> {
        stream(&mut self.transport).write_all(&self.outgoing)?;
        if self.outgoing.capacity() > 16 * BUFFER_BYTES {
            (self.outgoing, self.row.data) = (BytesMut::new(), BytesMut::new());
        }
        self.outgoing.clear();
        Ok(())
    }

    /// Every column is sent as text, which is all that postgres_fdw reads.
    pub(super) fn describe(&mut self, names: &[String]) -> Answer<()> {
        const TEXT: u32 = 25;
        let field = |name: &String| FieldDescription::new(name.clone(), 0, 0, TEXT, -1, -1, 0);
        self.send(&RowDescription::new(names.iter().map(field).collect()))
    }

    pub(super) fn add_cell(&mut self, cell: Option<impl AsRef<[u8]>>) {
        let cell = cell.as_ref().map(AsRef::as_ref);
        self.row.field_count += 1;
        self.row.data.put_i32(cell.map_or(-1, |bytes| bytes.len() as i32));
        self.row.data.extend_from_slice(cell.unwrap_or_default());
    }

    pub(super) fn end_row(&mut self) -> Answer<()> {
        self.row.encode(&mut self.outgoing)?;
        self.row.field_count = 0;
        self.row.data.clear();
        self.flush_if_full()
    }

    pub(super) fn complete(&mut self, tag: impl Into<String>) -> Answer<()> {
        self.send(&CommandComplete::new(tag.into()))
    }

    pub(super) fn report(&mut self, fault: &Fault) -> Answer<()> {
        let severity = if fault.is_fatal { "FATAL" } else { "ERROR" };
        let fields = [(b'S', severity), (b'V', severity), (b'C', fault.code), (b'M', &fault.message.replace('\0', ""))];
        self.send(&ErrorResponse::new(fields.map(|(tag, text)| (tag, text.to_owned())).into()))?;
        self.flush()
    }
}

fn stream(transport: &mut Transport) -> &mut dyn Duplex {
    match transport {
        Transport::Plain(socket) => socket,
        Transport::Tls(stream) => stream,
    }
}
