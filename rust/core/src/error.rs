//! The ways in which the core can fail.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the job was cancelled")]
    Cancelled,
    /// The message names the offending value and what would be valid.
    #[error("{0}")]
    Invalid(String),
    #[error(
        "the likelihood has no maximum on this graph: a gene is an exact combination of its \
         neighbours"
    )]
    NoMaximum,
    #[error("the matrix is not positive definite, or too close to singular to invert")]
    NoInverse,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
