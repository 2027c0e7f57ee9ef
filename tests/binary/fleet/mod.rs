//! A real fleet. RabbitMQ takes long to start, so each test runs several scenes on one fleet, each with its own change.

mod commands;
mod documented;
mod faults;
mod grpc;
mod metrics;
mod mirrors;
mod sentinel;
mod tenants;
mod traces;

use crate::harness::fleet::Fleet;

#[tokio::test]
async fn a_fleet_serves_its_clients() {
    let collector = traces::Collector::start().await;
    let fleet = Fleet::start(collector.environment()).await;
    fleet.wait_for_all("/healthz", 200).await;
    commands::only_the_token_lets_a_client_in(&fleet).await;
    commands::a_large_change_gets_the_same_report_as_embedded(&fleet).await;
    commands::a_detached_review_is_cancelled_resumed_and_triaged(&fleet).await;
    commands::a_review_outlives_its_client(&fleet).await;
    grpc::health_and_reflection_need_no_token(&fleet).await;
    grpc::grpcurl_alone_gets_a_review(&fleet).await;
    traces::one_trace_runs_from_the_client_to_the_model(&fleet, &collector).await;
    documented::the_examples_for_build_systems_run(&fleet).await;
    assert!(!fleet.logs().contains(&fleet.token));
}

#[tokio::test]
async fn a_fleet_loses_no_paid_work() {
    let mut fleet = Fleet::start(Vec::new()).await;
    faults::a_rolling_restart_costs_nothing(&mut fleet).await;
    faults::a_redis_restart_costs_nothing(&mut fleet).await;
    faults::a_redis_that_refuses_writes_stops_the_spending(&fleet).await;
    faults::killing_every_service_costs_the_calls_in_flight(&mut fleet).await;
    faults::a_broker_that_comes_back_empty_costs_nothing(&mut fleet).await;
}
