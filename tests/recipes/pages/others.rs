//! The README, and the pages that only now and then talk to a server.

use std::net::TcpListener;

/// Asserts that `connect` reaches a server, and reports one that is down.
fn assert_connects<T>(connect: impl Fn(&str) -> std::io::Result<T>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    assert!(connect(&listener.local_addr().unwrap().to_string()).is_ok());

    // It holds the port, and does not listen.
    let down = tokio::net::TcpSocket::new_v4().unwrap();
    down.bind(([127, 0, 0, 1], 0).into()).unwrap();
    assert!(connect(&down.local_addr().unwrap().to_string()).is_err());
}

mod readme {
    use crate::prelude::*;
    snippet!("README.md", "Install");

    #[test]
    fn it_recovers() {
        assert_reads(Protocol::Http1, get);
    }
}

mod outages {
    use crate::prelude::*;
    snippet!("outages.md", "Survive an outage");

    #[test]
    fn it_recovers() {
        assert_reads(Protocol::Http1, search);
    }
}

mod four_options {
    use retry_runtime::testing::record_blocking;
    retry_snippet::snippet!("options.md", "Options");

    #[test]
    fn it_connects() {
        super::assert_connects(|address| record_blocking(|| connect(address)).output);
    }
}

mod when_to_stop {
    use crate::prelude::*;
    snippet!("options.md", "When to stop");

    #[test]
    fn it_connects() {
        super::assert_connects(|address| {
            uncut(async |_| connect(address, &CancellationToken::new()).await.map(drop))
        });
    }
}

mod guards {
    retry_snippet::snippet!("options.md", "Load on the dependency");

    #[test]
    fn it_connects() {
        super::assert_connects(connect);
    }
}

mod closure {
    use crate::prelude::*;
    snippet!("blocks.md", "With a policy as a value");

    #[test]
    fn it_connects() {
        super::assert_connects(|address| {
            uncut(async |_| connect(Policy::new(), address).await.map(drop))
        });
    }
}

mod batcher {
    retry_snippet::snippet!("arguments.md", "Retries that would lose data do not compile");

    #[test]
    fn it_keeps_its_buffer_until_that_is_sent() {
        let server = UdpSocket::bind("127.0.0.1:0").unwrap();
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let mut batcher = Batcher { buffer: b"batch".into(), socket };
        retry_runtime::testing::record_blocking(|| batcher.flush()).output.unwrap_err();

        batcher.socket.connect(server.local_addr().unwrap()).unwrap();
        batcher.flush().unwrap();
        let mut datagram = [0; 16];
        let length = server.recv(&mut datagram).unwrap();
        assert_eq!(&datagram[..length], b"batch");
        assert!(batcher.buffer.is_empty());
    }
}

mod shrinking {
    use retry_runtime::testing::record_blocking;
    retry_snippet::snippet!("arguments.md", "A collection that shrinks");

    #[test]
    fn one_sends_what_is_left_and_the_other_starts_again() {
        let server = UdpSocket::bind("127.0.0.1:0").unwrap();
        server.set_nonblocking(true).unwrap();
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.connect(server.local_addr().unwrap()).unwrap();
        let received = || std::iter::from_fn(|| server.recv(&mut [0; 16]).ok()).count();
        // No datagram can hold the first.
        let packets = vec![vec![0; 100_000], b"small".into()];

        record_blocking(|| send_the_rest(&socket, packets.clone())).output.unwrap_err();
        assert_eq!(received(), 1);
        record_blocking(|| send_all_again(&socket, packets)).output.unwrap_err();
        assert_eq!(received(), 3);
    }
}

mod blocks {
    retry_snippet::snippet!("blocks.md", "Retry a block");

    #[tokio::test]
    async fn they_copy_and_read() {
        let (from, to) = (Path::new("."), Path::new(env!("CARGO_TARGET_TMPDIR")));
        let total = copy_all(from, to, &["LICENSE-MIT", "LICENSE-APACHE"]).await.unwrap();
        let copies = ["LICENSE-MIT", "LICENSE-APACHE"].map(|name| read(&to.join(name)).unwrap());
        assert_eq!(total, copies.concat().len() as u64);
    }
}

mod polling {
    retry_snippet::snippet!("blocks.md", "Poll until it is ready");

    #[tokio::test]
    async fn it_polls_for_a_minute_and_then_fails() {
        let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/state");
        std::fs::write(path, "pending\n").unwrap();
        let recording = retry_runtime::testing::record(outcome(path)).await;
        assert_eq!(recording.output.unwrap_err().kind(), ErrorKind::TimedOut);
        assert_eq!(recording.waits.len(), 59);
        std::fs::write(path, "done").unwrap();
        assert_eq!(outcome(path).await.unwrap(), "done");
    }
}
