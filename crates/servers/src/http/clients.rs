//! `/api/clients`: the owner's list. No other answer holds another visitor's address.

use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use axum::{Extension, Json};
use ozyd_runtime::{Client, OwnerError, Refusal, Role};

use super::problem::Problem;
use crate::owner::{self, Order, Roster};

pub async fn get(client: Extension<Client>) -> Result<Json<Roster>, Problem> {
    post(client, Ok(Json(Order::List))).await
}

pub async fn post(
    Extension(client): Extension<Client>,
    order: Result<Json<Order>, JsonRejection>,
) -> Result<Json<Roster>, Problem> {
    if client.role() != Role::Owner {
        return Err(Refusal::Forbidden("only the owner may see the clients, with `owner_password`".into()).into());
    }
    owner::obey(client.station(), order?.0).map(Json).map_err(|error| match error {
        OwnerError::NoSuchClient(_) | OwnerError::NoSuchBan(_) => {
            Problem::new(StatusCode::NOT_FOUND, "not_found", error)
        }
        OwnerError::IsOwner => Problem::invalid(error),
        OwnerError::NotStored => Problem::new(StatusCode::SERVICE_UNAVAILABLE, "store", error),
    })
}
