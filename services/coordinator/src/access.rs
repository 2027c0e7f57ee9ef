//! Who is calling.

use reviewfleet_api::to_status;
use reviewfleet_review::{Error, ErrorKind};
use subtle::ConstantTimeEq;
use tonic::service::Interceptor;
use tonic::{Request, Status};

const TENANT: &str = "default";

/// Lets in whoever has the token, or everyone if there is none.
#[derive(Clone)]
pub struct Access {
    pub token: Option<String>,
    /// What triage records the caller as.
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub tenant: String,
    pub name: String,
}

impl Interceptor for Access {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let header = request.metadata().get("authorization").and_then(|value| value.to_str().ok());
        let offered =
            header.and_then(|value| value.split_once(' ')).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let refusal = match (&self.token, offered) {
            (None, _) => None,
            (Some(_), None) => {
                Some("the coordinator needs a token; set REVIEWFLEET_TOKEN, or send `authorization: Bearer TOKEN`")
            }
            (Some(token), Some((_, offered))) => {
                let matches = bool::from(token.as_bytes().ct_eq(offered.trim().as_bytes()));
                (!matches).then_some("the coordinator refused the token; check REVIEWFLEET_TOKEN")
            }
        };
        if let Some(refusal) = refusal {
            return Err(to_status(Error::new(ErrorKind::Auth, refusal)));
        }
        request.extensions_mut().insert(Caller { tenant: TENANT.to_owned(), name: self.name.clone() });
        Ok(request)
    }
}

impl Caller {
    /// The caller and the message of a request that [`Access`] has let in.
    pub fn of<T>(request: Request<T>) -> Result<(Self, T), Status> {
        let caller = request.extensions().get().cloned().ok_or_else(|| Status::unauthenticated("nobody is calling"))?;
        Ok((caller, request.into_inner()))
    }
}
