//! The manual.
//!
//! | To | Read |
//! |---|---|
//! | do a job | [call an HTTP API](http), [retry a block](blocks), [run a transaction](transactions), [write a client](client), [run a worker](workers), [call from a handler](handlers), [survive an outage](outages), [test it](testing) |
//! | go further | [is this safe to retry?](safety), [recipes], [with other libraries](libraries), [migrating] |
//! | look up | [options], [arguments], [classifiers], [config], [telemetry], [platforms] |

/// A page ends by defining its links, as files. The first definition holds, so these lead here.
macro_rules! pages {
    ($($page:ident $(+ $picture:literal)?),*) => {
        pages!(@each concat!($("[", stringify!($page), "]: crate::manual::", stringify!($page), "\n"),*); $($page $(+ $picture)?),*);
    };
    (@each $links:expr; $($page:ident $(+ $picture:literal)?),*) => {$(
        #[doc = concat!(
            $links,
            // rustdoc copies no files, so the picture's place is left empty and it follows inline.
            "[chart]: data:image/svg+xml,%3Csvg%20xmlns='http://www.w3.org/2000/svg'%20width='0'%20height='0'/%3E\n\n",
            include_str!(concat!("../manual/", stringify!($page), ".md")),
            $("\n", include_str!(concat!("../manual/", $picture)),)?
        )]
        pub mod $page {}
    )*};
}

pages!(
    http,
    transactions,
    client,
    workers,
    handlers,
    outages + "outage.svg",
    testing,
    safety,
    recipes,
    blocks,
    libraries,
    options,
    arguments,
    classifiers,
    config,
    telemetry,
    platforms,
    migrating
);
