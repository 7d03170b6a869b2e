import pytest
from loading import loaded, sizes
from pictures import write_folder

from augsearch import InputError


@pytest.fixture
def table(tmp_path):
    """Loads a table made by changing the text of a clean one."""
    paths = sorted(write_folder(tmp_path / "images").rglob("*.png"))
    rows = [f"{path.relative_to(tmp_path)},{path.parent.name},p{int(path.stem) // 4}" for path in paths]

    def load(change=lambda text: text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(change("\n".join(["path,label,group", *rows, ""])).encode(encoding))
        return loaded("csv", tmp_path / "table.csv")

    return load


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , "),
        lambda text: "Insects, 2026,,\n\n" + text.replace("\n", "\n,,\n") + "Checked twice\n",
        lambda text: text.replace("path,label,group", "File Name,CLASS,Patient_ID"),
        lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
        lambda text: text.replace("/", "\\"),
        lambda text: text.replace(",bee,p7", ",Bee,P7"),
        lambda text: "\n".join([text.split()[0], *text.split()[:0:-1]]),
        lambda text: text + text,
    ],
)
def test_a_table_as_people_save_it_equals_the_clean_one(table, change):
    clean, messy = table(), table(change)
    assert (messy.fingerprint, messy.test.ids) == (clean.fingerprint, clean.test.ids)


def test_groups_stay_together(table):
    data = table()
    assert sum(sizes(data)) == 60
    assert not set(data.train.groups) & {*data.val.groups, *data.test.groups}
    assert not set(data.val.groups) & set(data.test.groups)


def with_splits(text):
    header, *rows = text.split()
    names = {"0": "Test", "1": "valid"}
    return "\n".join([header + ",split", *(f"{row},{names.get(row[-1], 'TRAIN')}" for row in rows)])


def test_the_users_split_column_is_kept(table):
    assert sizes(table(with_splits)) == [44, 8, 8]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.partition("\n")[2], "no header row"),
        (lambda text: text.replace(",ant,", ",,", 1), "line 2 has no label"),
        (lambda text: text.replace(",ant,", ",ant;bee,", 1), "line 2 .*task=multilabel"),
        (lambda text: text + "images/ant/000.png,bee,p0\n", "task=multilabel"),
        (lambda text: text.replace(",ant,", ",ant,red,", 1), "line 2 has more cells"),
        (lambda text: with_splits(text).replace("Test", "tset", 1), "line 2.*Did you mean 'test'"),
        (lambda text: with_splits(text).replace("Test", "train", 1), "group 'p0' is in several splits"),
        (lambda text: text.replace("images/", "pictures/"), "unreadable.*No such file"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_line(table, change, cause):
    with pytest.raises(InputError, match=cause):
        table(change)


def test_another_encoding_is_named(table):
    with pytest.raises(InputError, match="CSV UTF-8"):
        table(encoding="utf-16")
