from bidwright.backtest import backtest
from bidwright.demo import BUDGET_SHARE
from bidwright.serve.explanation import explain


def test_leaves_a_report_and_the_files_to_repeat_it(small_demo):
    demo = small_demo

    again = backtest(demo.test_log, train=demo.tuning_log, model=demo.models, budget_share=BUDGET_SHARE)

    assert again == demo.backtest
    assert demo.backtest.simulated
    assert demo.backtest["auto"].true_clicks > demo.backtest["fixed"].true_clicks
    assert "simulated" in demo.report.read_text(encoding="utf-8")
    plain_request = b'{"id": "1", "imp": [{"id": "1", "banner": {"w": 300, "h": 250}}], "cur": ["USD"]}'
    assert explain(demo.config, plain_request, "demo").impressions[0].campaigns[0].reason == "bid"
