//! "Run a worker".

mod worker {
    use crate::prelude::*;
    snippet!("workers.md", "Run a worker");

    #[test]
    fn every_job_is_delivered() {
        each_cut_over(Protocol::Http1, async |web| {
            let site = web.serve(|_, _| StatusCode::NO_CONTENT).await;
            let mut queue = VecDeque::from(["a".into(), "b".into()]);
            work(&web.client(), &site.url, &mut queue, &CancellationToken::new()).await;
            let mut paths: Vec<_> = site.requests().await.into_iter().map(|put| put.path).collect();
            paths.dedup();
            assert_eq!(paths, ["/a", "/b"]);
            assert!(queue.is_empty());
        });
    }

    #[test]
    fn a_job_that_is_interrupted_goes_back_and_one_that_is_refused_does_not() {
        uncut_http(async |web| {
            let stop = CancellationToken::new();
            let trigger = stop.clone();
            let site = web
                .serve(move |request, _| {
                    if request.path == "/refused" {
                        return refusal(400, 0, "");
                    }
                    trigger.cancel();
                    refusal(503, 0, "")
                })
                .await;
            let mut queue = ["refused", "interrupted", "waiting"].map(String::from).into();
            work(&web.client(), &site.url, &mut queue, &stop).await;
            assert_eq!(queue, ["interrupted", "waiting"]);
        });
    }
}

mod consumer {
    use std::cell::RefCell;

    use tokio::io::AsyncWriteExt;

    use crate::prelude::*;
    snippet!("workers.md", "A consumer that reconnects");

    const LINES: [&str; 3] = ["first", "zwölf €", "last"];

    #[test]
    fn it_reconnects_and_handles_only_whole_lines() {
        each_cut(async |proxy| {
            let (listener, address) = listen().await;
            tokio::spawn(async move {
                while let Ok((mut socket, _)) = listener.accept().await {
                    _ = socket.write_all((LINES.join("\n") + "\n").as_bytes()).await;
                }
            });
            let (handled, stop) = (RefCell::new(Vec::new()), CancellationToken::new());
            let handle = |line: &[u8]| {
                handled.borrow_mut().push(String::from_utf8_lossy(line).into_owned());
                if line == b"last" {
                    stop.cancel();
                }
            };
            consume(&proxy.to(address).await.to_string(), &handle, &stop).await.unwrap_err();
            let handled = handled.into_inner();
            assert!(handled.iter().all(|line| LINES.contains(&line.as_str())), "{handled:?}");
            assert!(handled.ends_with(&LINES.map(String::from)), "{handled:?}");
        });
    }
}

mod transfer {
    use axum::response::Response;

    use crate::prelude::*;
    use crate::web::Request;
    snippet!("workers.md", "A transfer that resumes");

    const NEW_TEXT: &str = "SPHINX OF BLACK QUARTZ, JUDGE MY VOW! 9876543210 abcdefghijklmno";

    fn range_start(request: &Request) -> Option<usize> {
        request.header("range")?.strip_prefix("bytes=")?.strip_suffix('-')?.parse().ok()
    }

    fn part(text: &'static str, etag: &str, start: usize, end: usize) -> Response {
        let range = format!("bytes {start}-{}/{}", end - 1, text.len());
        let headers = [("etag", etag), ("content-range", &range)];
        (StatusCode::PARTIAL_CONTENT, headers, &text[start..end]).into_response()
    }

    /// Answers as RFC 9110 says.
    fn file(request: &Request, text: &'static str, etag: &str) -> Response {
        let is_current = request.header("if-range").is_none_or(|asked| asked == etag);
        match range_start(request) {
            Some(start) if is_current => part(text, etag, start, text.len()),
            _ => ([("etag", etag)], text).into_response(),
        }
    }

    async fn fetch(web: &Web, url: &str) -> anyhow::Result<String> {
        let mut file = Download::default();
        download(&web.client(), url, &mut file).await?;
        Ok(String::from_utf8(file.data).unwrap())
    }

    #[test]
    fn it_resumes_where_it_was_cut() {
        for protocol in [Protocol::Http1, Protocol::Http2] {
            let resumed = each_cut_over(protocol, async |web| {
                let site = web.serve(|request, _| file(request, TEXT, "\"1\"")).await;
                assert_eq!(fetch(web, &site.url).await.unwrap(), TEXT);
                site.requests().await.iter().any(|request| range_start(request) > Some(0))
            });
            assert!(protocol == Protocol::Http2 || resumed.contains(&true));
        }
    }

    #[test]
    fn a_file_that_changes_is_fetched_anew() {
        // A weak ETag may stay the same while the bytes change.
        for (old, new) in [("\"1\"", "\"2\""), ("W/\"1\"", "W/\"1\"")] {
            each_cut_over(Protocol::Http1, async |web| {
                let site = web
                    .serve(move |request, earlier| match earlier {
                        0 => file(request, TEXT, old),
                        _ => file(request, NEW_TEXT, new),
                    })
                    .await;
                let text = fetch(web, &site.url).await.unwrap();
                assert_eq!(text, if site.requests().await.len() == 1 { TEXT } else { NEW_TEXT });
            });
        }
    }

    #[test]
    fn a_wrong_part_is_an_error() {
        let wrong_parts: [fn(usize) -> Response; 4] = [
            |start| part(TEXT, "\"1\"", start - 1, TEXT.len()),
            |start| part(TEXT, "\"1\"", start, TEXT.len() - 1),
            |start| part(NEW_TEXT, "\"2\"", start, TEXT.len()),
            |start| part(TEXT, "\"1\"", start, TEXT.len()).map(|_| "short".into()),
        ];
        for wrong_part in wrong_parts {
            uncut_http(async |web| {
                let site =
                    web.serve(move |request, _| wrong_part(range_start(request).unwrap())).await;
                let version = Some((HeaderValue::from_static("\"1\""), TEXT.len() as u64));
                let mut file = Download { data: TEXT[..5].into(), version, furthest: 5 };
                let error = download(&web.client(), &site.url, &mut file).await.unwrap_err();
                assert!(error.to_string().starts_with("the server sent"), "{error}");
            });
        }
    }

    #[test]
    fn a_server_that_cannot_resume_and_never_finishes_is_given_up() {
        use tokio::io::{AsyncReadExt, AsyncWriteExt};
        uncut_http(async |web| {
            let (listener, address) = listen().await;
            tokio::spawn(async move {
                for length in [9, 5, 7].into_iter().cycle() {
                    let (mut socket, _) = listener.accept().await.unwrap();
                    _ = socket.read(&mut [0; 1024]).await;
                    let head = "HTTP/1.1 200 OK\r\ncontent-length: 64\r\n\r\n";
                    _ = socket.write_all([head, &TEXT[..length]].concat().as_bytes()).await;
                }
            });
            fetch(web, &format!("http://{}", web.proxy.to(address).await)).await.unwrap_err();
            assert_eq!(web.proxy.connections(), 3);
        });
    }
}
