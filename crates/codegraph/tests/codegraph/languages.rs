//! The code graph of each language. Every case has a decoy: the same name, which means something else.

use std::collections::BTreeSet;

use crate::graph::facts;
use reviewfleet_test_support::git_fixture::Fixture;

/// `files` has a line `== PATH` before each file, and `«old|new»` wherever the change edits it. `expected` has what is
/// said of the changed files, apart from enclosing definitions.
fn check(files: &str, expected: &[&str]) {
    let version = |side: usize| -> Vec<(&str, String)> {
        let edit = |part: &str| match part.split_once('»') {
            Some((edit, rest)) => [edit.split('|').nth(side).unwrap(), rest].concat(),
            None => part.to_owned(),
        };
        let files = files.split("== ").skip(1).map(|file| file.split_once('\n').unwrap());
        files.map(|(path, text)| (path, text.split('«').map(edit).collect())).collect()
    };
    let fixture = Fixture::new();
    for (side, branch) in ["topic", "other"].into_iter().enumerate() {
        version(side).iter().for_each(|(path, text)| fixture.write(path, text));
        fixture.commit("Edit", &[]);
        fixture.git(&["switch", "-c", branch]);
    }
    let mut said = BTreeSet::new();
    for facts in facts(&fixture, None) {
        assert!(facts.in_graph, "{}", facts.path);
        said.extend(facts.uses.iter().map(|other| format!("{} uses {other}", facts.path)));
        said.extend(facts.untested.iter().map(|name| format!("Untested {name}")));
        said.extend(facts.context.iter().map(|it| format!("{:?} {} in {}", it.relation, it.symbol, it.passage.path)));
    }
    said.retain(|line| !line.starts_with("Enclosing"));
    assert_eq!(said, expected.iter().map(ToString::to_string).collect());
}

#[test]
fn python() {
    let files = "
== a/billing/__init__.py
from .cards import Card
== a/billing/cards.py
from billing import rates
class Card:
    def __init__(self«|, owner»): pass
    def run(self«|, now»): pass
def charge(amount«|, currency»):
    return «amount|rates.convert(amount)»
«def refund(amount): pass|»
== a/billing/rates.py
def convert(amount): pass
== a/shop/aliased.py
from billing.cards import charge as pay
def buy(): pay(1)
== a/shop/qualified.py
import billing.cards
def undo(): billing.cards.refund(1)
== a/shop/typed.py
from billing import Card
class Till:
    def __init__(self, card: Card): self.source = card
    def go(self): self.source.run()
== a/shop/made.py
from billing import cards
«|import os»
CARD = cards.Card()
== a/shop/decoy.py
import subprocess
from billing import cards
def go(charge, job):
    charge(1); job.run(); subprocess.run()
== a/tests/test_cards.py
from billing.cards import *
def test_it(): charge(1)
== b/billing/cards.py
def charge(amount): pass
def convert(amount): pass
== b/shop/decoy.py
from billing.cards import charge
charge(1)
";
    check(
        files,
        &[
            "Callee convert in a/billing/rates.py",
            "Caller Card.__init__ in a/shop/made.py",
            "Caller Card.run in a/shop/typed.py",
            "Caller charge in a/shop/aliased.py",
            "Caller charge in a/tests/test_cards.py",
            "Caller refund in a/shop/qualified.py",
            "Untested Card",
            "Untested Card.run",
            "a/shop/made.py uses a/billing/cards.py",
        ],
    );
}

#[test]
fn rust() {
    let files = r#"
== libs/pay/Cargo.toml
[package]
name = "acme-billing"
== libs/pay/src/lib.rs
pub use cards::Card;
== libs/pay/src/cards.rs
pub struct Card;
impl Card {
    pub fn new(«|owner: u32») -> Self { «Self|super::rates::convert(owner)» }
}
pub fn «charge|bill»() {}
#[cfg(test)]
mod tests {
    use super::*;
    fn works() { assert!(«charge|bill»()); }
}
== libs/pay/src/more.rs
use crate::Card;
impl Card {
    pub fn get(&self«|, at: u32») {}
}
== libs/pay/src/rates.rs
pub fn convert(amount: u32) {}
== shop/src/main.rs
use acme_billing::{Card as Plastic, cards::{self}};
fn main() { Plastic::new(); }
== shop/src/leftover.rs
fn go() { println!("{}", acme_billing::cards::charge()); }
== shop/src/typed.rs
use acme_billing::Card;
struct Till { source: Arc<Card> }
impl Till { fn go(&self) { self.source.get(); } }
== shop/src/decoy.rs
use acme_billing::cards;
struct Card;
fn charge() {}
fn go(map: HashMap<u8, u8>) { Card::new(); Vec::new(); map.get(1); other().get(); charge(); }
"#;
    check(
        files,
        &[
            "Callee convert in libs/pay/src/rates.rs",
            "Caller Card::get in shop/src/typed.rs",
            "Caller Card::new in shop/src/main.rs",
            "Caller charge in shop/src/leftover.rs",
            "Untested Card::get",
            "Untested Card::new",
            "libs/pay/src/more.rs uses libs/pay/src/cards.rs",
        ],
    );
}

#[test]
fn go() {
    let files = r#"
== svc/go.mod
module example.com/acme
== svc/billing/cards.go
package billing
type Card struct{}
func (c *Card) Run(«|now int») { «|convert(now)» }
func New(«|owner int») *Card { return nil }
== svc/billing/rates.go
package billing
func convert(amount int) {}
== svc/billing/open.go
package billing
func Open() { New() }
== svc/billing/cards_test.go
package billing
func TestIt(t *testing.T) { New() }
== svc/shop/till.go
package shop
import pay "example.com/acme/billing"
«|// Buy buys.»
func Buy(source *pay.Card) { source.Run() }
== svc/shop/decoy.go
package shop
import ("errors"; "os/exec"; "example.com/other/billing")
func Go(command *exec.Cmd) { errors.New("x"); billing.New(); command.Run(); convert(1) }
func convert(amount int) {}
"#;
    check(
        files,
        &[
            "Callee convert in svc/billing/rates.go",
            "Caller Card.Run in svc/shop/till.go",
            "Caller New in svc/billing/cards_test.go",
            "Caller New in svc/billing/open.go",
            "Untested Card.Run",
            "svc/shop/till.go uses svc/billing/cards.go",
        ],
    );
}

#[test]
fn typescript_and_javascript() {
    let files = r#"
== libs/pay/package.json
{"name": "@acme/billing"}
== libs/pay/src/index.ts
export * from './cards.js';
== libs/pay/src/cards.ts
import * as rates from './rates';
export const charge = (amount: number«|, currency: string») => «amount|rates.convert(amount)»;
export class Card {
  run(«|now: Date») {}
}
== libs/pay/src/rates.js
exports.convert = function (amount) {};
== libs/pay/src/cards.test.js
const { charge: pay } = require('./cards');
it('works', () => { pay(1); });
== web/src/badge.tsx
export default function Badge({ «text|label» }: Props) { return <b />; }
== web/src/page.jsx
import Badge from '@/badge';
export const Page = () => <Badge text="x" />;
== web/src/till.ts
import { Card } from '@acme/billing';
«|import './badge';»
export class Till {
  constructor(private source: Card) {}
  go() { this.source.run(); }
}
== web/src/decoy.ts
import { charge } from 'stripe';
export function go(job, Badge) { charge(1); job.run(); Badge(); }
"#;
    check(
        files,
        &[
            "Callee convert in libs/pay/src/rates.js",
            "Caller Badge in web/src/page.jsx",
            "Caller Card.run in web/src/till.ts",
            "Caller charge in libs/pay/src/cards.test.js",
            "Untested Badge",
            "Untested Card.run",
            "web/src/till.ts uses libs/pay/src/cards.ts",
            "web/src/till.ts uses web/src/badge.tsx",
        ],
    );
}

#[test]
fn java() {
    let files = "
== pay/src/main/java/acme/billing/Card.java
package acme.billing;
public class Card {
  public Card(«|int owner») {}
  public void run(«|int now») { «|Rates.convert(now);» }
  public static void charge(«|int amount») {}
}
== pay/src/main/java/acme/billing/Rates.java
package acme.billing;
class Rates { static void convert(int amount) {} }
== pay/src/test/java/acme/billing/CardTest.java
package acme.billing;
class CardTest { void works() { new Card(); } }
== shop/src/main/java/acme/shop/Till.java
package acme.shop;
import acme.billing.*;
class Till {
  void go() { source.run(); }
  private final Card source;
}
== shop/src/main/java/acme/shop/Buy.java
package acme.shop;
«|import java.util.List;»
import static acme.billing.Card.charge;
class Buy { void go() { charge(); } }
== shop/src/main/java/acme/shop/Decoy.java
package acme.shop;
import games.Card;
class Decoy { void go(Thread thread) { thread.run(); new Card(); Card.charge(); } }
";
    check(
        files,
        &[
            "Callee Rates.convert in pay/src/main/java/acme/billing/Rates.java",
            "Caller Card.Card in pay/src/test/java/acme/billing/CardTest.java",
            "Caller Card.charge in shop/src/main/java/acme/shop/Buy.java",
            "Caller Card.run in shop/src/main/java/acme/shop/Till.java",
            "Untested Card.charge",
            "Untested Card.run",
            "shop/src/main/java/acme/shop/Buy.java uses pay/src/main/java/acme/billing/Card.java",
        ],
    );
}

#[test]
fn c_and_cpp() {
    let files = r#"
== include/pay/api.h
int *charge(int amount«|, int currency»);
int convert(int amount);
== src/cards.c
#include "pay/api.h"
static int round_up(int amount) { return «amount|convert(amount)»; }
int *charge(int amount«|, int currency») { return 0; }
== src/rates.c
int convert(int amount) { return amount; }
== shop/buy.c
#include <pay/api.h>
void buy(void) { charge(1); }
== shop/decoy.c
static int charge(int amount) { return 0; }
void go(void) { charge(1); round_up(1); }
== include/pay/card.h
namespace pay { class Card { public: void run(); }; }
== src/card.cc
#include "pay/card.h"
void pay::Card::run() { «|stop();» }
== shop/till.cpp
#include "pay/card.h"
void go(std::unique_ptr<pay::Card> source) { source->run(); }
== shop/decoy.cpp
void go(Job &job) { job.run(); }
"#;
    check(
        files,
        &[
            "Callee convert in include/pay/api.h",
            "Callee convert in src/rates.c",
            "Caller Card::run in shop/till.cpp",
            "Caller charge in shop/buy.c",
            "Untested Card::run",
            "Untested charge",
            "Untested round_up",
            "src/cards.c uses include/pay/api.h",
        ],
    );
}
