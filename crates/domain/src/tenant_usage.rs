//! What a tenant has spent, as `reviewfleet usage` shows it.

pub struct TenantUsage {
    pub name: String,
    pub daily_cost: Option<f64>,
    pub daily_tokens: Option<u64>,
    pub days: Vec<DayOfUse>,
}

pub struct DayOfUse {
    pub day: String,
    pub repository: String,
    pub reviews: u64,
    pub calls: u64,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    pub charged_tokens: u64,
    pub cost_usd: f64,
}
