"""A multilingual cascade and a slow model behind the real server."""

from dataclasses import replace
from pathlib import Path

import pytest
from openai.types import ModerationCreateResponse
from serving import serving
from test_language import LISTED, SENTENCES, UNLISTED
from test_server import ANALYZE, google_client, request

import heedful
from heedful.families.loading import read_manifest
from heedful.inference.bands import Band
from heedful.predictors.cascade import cascade_bundle
from heedful.server.categories import CATEGORIES, categories_of
from heedful.server.loading import open_for_serving
from heedful.storage.bundle import Bundle, open_model

pytestmark = pytest.mark.filterwarnings("ignore::heedful.HeedfulWarning")

KIND = "Thank you very much for writing this helpful article about the garden."
RUDE, THREAT = "You are a stupid idiot and everybody knows that.", "I will kill you, I swear it."
ENCODER = Path(__file__).parent / "stored/format-1/accurate"


@pytest.fixture(scope="module")
def cascade(tmp_path_factory):
    """Its careful stage is the built-in model again, but lists Perspective's languages."""
    quick = open_model("builtin:toxicity")
    manifest, careful = read_manifest(quick), Bundle(quick.files)
    careful.manifest = replace(manifest, language=None, languages=LISTED).to_json()
    folder = tmp_path_factory.mktemp("models") / "both"
    bands = [Band(0.3, None)] * (len(manifest.heads) - manifest.hidden)
    heedful.Model(cascade_bundle(quick, careful, bands)).save(folder)
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory, cascade):
    with serving(tmp_path_factory.mktemp("server"), cascade, "builtin:toxicity", ENCODER) as server:
        server.versions = [own["version"] for own in server.http.get("/v1/models").json()["models"]]
        yield server


def analysed(server, text, **more):
    return server.http.post(ANALYZE, json=request(text, **more)).json()


def test_each_listed_language_is_detected_and_scored(server):
    for code, text in SENTENCES.items():
        reply = analysed(server, text)
        assert [*reply.pop("attributeScores")] == ["TOXICITY"]
        assert reply == {"languages": [code], "detectedLanguages": [code]}


@pytest.mark.parametrize("tags", [["en-US"], ["pt-BR"], ["zh-Hant"], ["hi-Latn"], ["DE", "fr"]])
def test_declared_languages_are_echoed(server, tags):
    reply = analysed(server, SENTENCES["es"], languages=tags)
    assert (reply["languages"], reply["detectedLanguages"]) == (tags, ["es"])


@pytest.mark.parametrize(
    ("text", "tags"), [(KIND, ["en", "tr"]), (UNLISTED["tr"], [])], ids=["declared", "detected"]
)
def test_another_language_is_refused_by_name_or_dropped(server, text, tags):
    error = analysed(server, text, languages=tags)["error"]
    assert error["message"] == "Attribute TOXICITY does not support request languages: tr"
    assert error["details"][0]["errorType"] == "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"
    dropped = analysed(server, text, languages=tags, dropUnsupportedAttributes=True)
    assert dropped["attributeScores"] == {} and "tr" in dropped["detectedLanguages"]


def test_a_short_mixed_or_vouched_for_text_is_scored(server):
    for text in ["ok", "😂", "çok güzel", f"{UNLISTED['tr']}. {RUDE}", f"{KIND} " * 200]:
        reply = analysed(server, text, spanAnnotations=True)
        assert reply["attributeScores"] and reply["languages"] == ["en"], text
    reply = analysed(server, UNLISTED["tr"], languages=["en"])
    assert reply["attributeScores"] and reply["detectedLanguages"] == ["tr"]


def test_googles_client_may_send_the_standard_parameters(server):
    asking = google_client(server).comments().analyze
    reply = asking(body=request(KIND), fields="languages", prettyPrint=False, quotaUser="a")
    assert reply.execute()["languages"] == ["en"]


def test_every_reply_names_the_version_of_the_models_that_it_used(server, cascade):
    first, second, third = server.versions
    assert first == heedful.load(cascade).version and len({first, second, third}) == 3
    post, header = server.http.post, "X-Model-Version"
    others = [server.http.get(path) for path in ("/", "/health", "/nowhere")] + [post(ANALYZE)]
    assert {reply.headers[header] for reply in others} == {first}
    head = server.http.get("/v1/models").json()["models"][2]["heads"][0]["name"].upper()
    reply = post(ANALYZE, json=request(KIND, "TOXICITY", head))
    assert reply.headers[header] == f"{first}, {third}"
    for path in ("/v1/predict", "/v1/explain"):
        reply = post(path, json={"texts": [KIND], "model": "builtin:toxicity"})
        assert reply.headers[header] == reply.json()["version"] == second
        assert reply.json()["results"][0]["decided_by"] is None
    for asked, version in (("omni-moderation-latest", first), ("builtin:toxicity", second)):
        reply = post("/v1/moderations", json={"input": KIND, "model": asked})
        assert reply.headers[header] == reply.json()["model_version"] == version


def test_a_built_in_quick_stage_is_loaded_once(cascade):
    models = [("both", open_model(cascade)), ("quick", open_model("builtin:toxicity"))]
    both, quick = open_for_serving(models, None)
    assert quick.engine is both.quick.engine and not hasattr(quick, "bundle")
    assert quick.version == heedful.load("builtin:toxicity").version


def test_its_own_routes_and_the_page_name_the_stage(server, phone):
    for path in ("/v1/predict", "/v1/explain"):
        results = server.http.post(path, json={"texts": [KIND, RUDE, SENTENCES["de"]]}).json()
        assert [own["decided_by"] for own in results["results"]] == ["quick", "careful", "careful"]
    phone.goto(server.url)
    phone.fill("#text", RUDE)
    phone.click("form button")
    phone.wait_for_selector("#highlighted mark.for")
    expected = f"Decided by the careful stage of both, version {server.versions[0]}."
    assert phone.text_content("#source") == expected and not phone.troubles
    assert phone.is_hidden("#wrong")  # feedback is off


def test_a_slow_models_batch_scores_as_in_python(server):
    texts = [f"{KIND} {RUDE}"[at:] for at in range(60)] + ["", RUDE * 150]
    body = {"texts": texts, "model": ENCODER.name}
    results = server.http.post("/v1/predict", json=body).json()["results"]
    for head, expected in heedful.load(ENCODER).predict_heads(texts).items():
        served = [[*own["heads"][head]["probabilities"].values()] for own in results]
        assert served == pytest.approx(expected, abs=5e-3)
    assert server.http.post("/v1/predict", json=body | {"texts": []}).json()["results"] == []
    explained = server.http.post("/v1/explain", json=body | {"texts": ["so awful"]}).json()
    assert len(explained["results"][0]["tokens"]) == 2


def test_openais_typed_reply_has_every_category_and_the_log_names_the_unscored(server):
    reply = server.http.post("/v1/moderations", json={"input": [THREAT, KIND]}).json()
    threat, kind = ModerationCreateResponse.model_validate(reply).results
    assert threat.flagged and threat.categories.violence and not kind.flagged
    types = reply["results"][0]["category_applied_input_types"]
    assert set(types) == {
        own.alias or name for name, own in type(kind.categories).model_fields.items()
    }
    unscored = [name for name in CATEGORIES if not types[name]]
    assert "self-harm" in unscored
    assert f"never flags them: {', '.join(unscored)}.\n" in server.log.read_text()


EIGHT = "TOXICITY SEVERE_TOXICITY IDENTITY_ATTACK INSULT PROFANITY THREAT HATE SEXUALLY_EXPLICIT"


@pytest.mark.parametrize(
    ("served", "high", "flagged"),
    [
        (EIGHT, "TOXICITY PROFANITY", ""),
        (EIGHT, "TOXICITY INSULT", "harassment"),
        (EIGHT, "SEXUALLY_EXPLICIT", "sexual"),
        (EIGHT, "HATE", "hate"),
        (EIGHT, "THREAT", "harassment harassment/threatening violence"),
        (EIGHT, "HATE THREAT", "harassment harassment/threatening hate hate/threatening violence"),
        ("TOXICITY IDENTITY_ATTACK", "TOXICITY IDENTITY_ATTACK", "harassment hate"),
        (f"{EIGHT} HARASSMENT SELF_HARM_INTENT", "INSULT SELF_HARM_INTENT", "self-harm/intent"),
    ],
)
def test_which_heads_flag_which_categories(served, high, flagged):
    categories = categories_of(dict.fromkeys(served.split()))
    scores = {name: 0.9 if name in high.split() else 0.1 for name in served.split()}
    halves = dict.fromkeys(scores, 0.5)
    assert [n for n, own in categories.items() if own.is_flagged(scores, halves)] == flagged.split()
    assert [name for name, own in categories.items() if own.score(scores) > 0.5] == flagged.split()
