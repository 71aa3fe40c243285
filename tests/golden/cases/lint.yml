languages:
  runs:
    - review --sandbox none --format json
  base:
    .github/verdictbot.yml: |
      verify: []
      boundaries:
        - {from: [web/ui/**, app/ui/**, svc/ui/**, core/src/ui.rs], deny: [web/db/**, app/db/**, svc/db/**, core/src/db.rs, pg]}
    package.json: {name: shop, private: true}
    pyproject.toml: "[project]\nname = 'shop'\ndependencies = []\n"
    go.mod: "module example.com/shop\n"
    core/Cargo.toml: "[package]\nname = 'core'\n"
    core/src/main.rs: "mod db;\nmod ui;\nfn main() {}\n"
    core/src/db.rs: "pub fn query() {}\n"
    web/db/client.ts: "export const query = 1;\n"
    app/db/client.py: "query = 1\n"
    svc/db/client.go: "package db\n"
  change:
    package.json: {name: shop, private: true, dependencies: {"@scope/Left-Pad": ^1.3.0}}
    pyproject.toml: {"[]": "['Typing_Extensions[all]>=4']"}
    requirements.txt: "Flask.Login==0.6\n"
    Pipfile: "[packages]\nPyYAML = '*'\n"
    setup.cfg: "[options]\ninstall_requires =\n    Click_Repl>=1\n"
    setup.py: "from setuptools import setup\nsetup(install_requires=['Jinja2'])\n"
    go.mod: "module example.com/shop\n\nrequire example.com/Other/v2 v2.0.0\n"
    core/Cargo.toml: "[package]\nname = 'core'\n[dependencies]\nserde_json = '1'\n"
    web/ui/list.ts: |
      import { query } from "../db/client";
      import pg from "pg";
      // TODO: page the list
      async function save() {}
      export function unusedInScript(data: any, res) {
        // @ts-ignore
        const user = data as unknown as User;
        const rows = data as any;
        console.log("rows", rows);
        console.log("rows", rows);
        debugger;
        try { query(); } catch (error) {}
        query().catch(() => {});
        save();
        if (!user) {
          res.status(401).send("Sign in");
        }
        new Error("lost");
        if (false) { query(); }
        return 1;
        query(2);
      }
    web/list.test.ts: |
      describe("list", () => {
        it("is empty", () => {});
        it("is true", () => { expect(true).toBe(true); });
      });
    app/ui/view.py: |
      from typing import Any, cast
      from app.db.client import query
      # FIXME: page the list
      async def _save(): ...
      async def unused_in_python(data: Any):
          rows = cast(Any, data)
          rows += 1  # type: ignore[misc]
          print("rows", rows)
          breakpoint()
          try:
              query()
          except Exception:
              pass
          try:
              user = query()
          except OSError:
              logging.error("lost")
          query(user)
          _save()
          ValueError("lost")
          if False:
              query()
          return 1
          query(2)
    tests/test_view.py: |
      def test_empty():
          pass
      class TestView:
          def test_true(self):
              assert True
    svc/ui/internal/view.go: |
      package view
      import "example.com/shop/svc/db"
      // XXX: page the list
      func UnusedInGo(data interface{}) int {
      	fmt.Println("data", data)
      	err := db.Query()
      	if err != nil {
      	}
      	_ = err
      	if data == nil {
      		http.Error(w, "no", 400)
      	}
      	errors.New("lost")
      	if false {
      		db.Query()
      	}
      	return 1
      	db.Query(2)
      }
    svc/view_test.go: |
      package svc
      func TestEmpty(t *testing.T) {}
      func TestTrue(t *testing.T) { assert.True(t, true) }
    core/src/ui.rs: |
      use crate::db::query;
      // TODO: page the list
      async fn save() {}
      pub async fn unused_in_rust(data: &dyn Any) -> u32 {
          let bits: u32 = unsafe { std::mem::transmute(1.0f32) };
          dbg!(bits);
          println!("bits {bits}");
          match query() { Ok(_) => query(), Err(_) => {} }
          if let Err(_) = query() {}
          save();
          Err("lost");
          if false { todo!() }
          return 1;
          query(2)
      }
      #[cfg(test)]
      mod tests {
          #[test]
          fn is_empty() {}
          #[test]
          fn is_true() { assert!(true); }
      }
    jvm/Cart.java: |
      class Cart {
        // TODO: add tax
        void add() { try { run(); } catch (Exception e) {} }
      }
